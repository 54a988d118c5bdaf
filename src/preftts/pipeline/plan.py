"""What is left to do, written out as one spec file per job for Snakemake."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from preftts.errors import InputError, raise_problems
from preftts.files import write_if_changed
from preftts.hashing import digest
from preftts.pipeline.backends import Backends
from preftts.pipeline.catalogue import STAGES
from preftts.pipeline.experiment import RESULTS, Experiment
from preftts.pipeline.gpus import demand
from preftts.pipeline.lineage import Lineage
from preftts.pipeline.nodes import Node, ancestry
from preftts.pipeline.store import Record, Store, contents

JOBS = RESULTS / "work" / "jobs"
TRAINING_COST = 10  # in jobs on one shard


def marker_of(stage: str, job: str) -> str:
    """The file that Snakemake waits for. It deletes outputs, so it never sees the store."""
    return f"{JOBS}/{stage}/{job}.done"


def _spec_file(marker: str) -> Path:
    return Path(marker).with_suffix(".json")


def read_spec(marker: str) -> dict[str, Any]:
    return dict(json.loads(_spec_file(marker).read_bytes()))


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    nodes: dict[str, Node]
    finished: dict[str, Record]

    def markers(self, nodes: Iterable[Node]) -> list[str]:
        """The markers of those nodes that are not finished."""
        waiting = {node.id: self.nodes[node.id] for node in nodes if node.id not in self.finished}
        return [marker_of(node.stage, node.name) for node in waiting.values()]


def make_plan(experiment: Experiment, roots: Iterable[Node], gated: bool = True) -> Plan:
    """Write a spec for each unfinished node that `roots` come from."""
    # With released weights, nothing dear starts before the preflight has passed.
    gated = gated and experiment.foundation.backends != Backends()
    preflights = experiment.notes("preflight").values() if gated else ()
    gates = list(filter(experiment.can_build, preflights))
    nodes = ancestry([*gates, *roots])
    experiment.weights.save()
    finished = {name: record for name, node in nodes.items() if (record := experiment.record(node))}
    plan, lineage = Plan(experiment, nodes, finished), Lineage(experiment.store)
    _check_links(plan, lineage)
    _index_twins(plan, lineage)
    _write_specs(plan, gates, _promised_contents(plan))
    return plan


def _index_twins(plan: Plan, lineage: Lineage) -> None:
    """Let each job find an earlier artifact with its settings and its inputs' bytes."""
    waiting = [node.recipe for name, node in plan.nodes.items() if name not in plan.finished]
    wanted = {(recipe["stage"], digest([recipe["code"], recipe["params"]])) for recipe in waiting}
    store, twins = lineage.store, {}
    for stage in {stage for stage, _ in wanted}:
        for artifact, record in lineage.of_stage(stage).items():
            is_wanted = (stage, digest([record["code"], record["params"]])) in wanted
            is_usable = not (store.damaged / artifact).exists() and not _mislinked(record, lineage)
            if is_wanted and is_usable:
                twins[lineage.content_key(record, record["input_contents"])] = artifact
    for content_key, artifact in twins.items():
        store.remember(artifact, content_key)


def _mislinked(record: Record, lineage: Lineage) -> bool:
    """Earlier releases linked what one checkpoint gave under other `model.options`."""
    if "finished_at" in record or not record["linked_from"]:
        return False
    if not (source := lineage.record(record["linked_from"])):
        return False
    models = {lineage.released_behind(source), lineage.released_behind(record)} - {None}
    return len(models) > 1


def _check_links(plan: Plan, lineage: Lineage) -> None:
    raise_problems(
        [
            f"{lineage.store.folder(artifact)} was made with other model.options: delete it, and "
            "its copy in results/shared if there is one, and run again"
            for artifact, record in plan.finished.items()
            if _mislinked(record, lineage)
        ]
    )


def _promised_contents(plan: Plan) -> dict[str, dict[str, str]]:
    """For each artifact, what the finished artifacts that read it found in it."""
    promised: dict[str, dict[str, str]] = {}
    for reader, record in plan.finished.items():
        for artifact, found in record["input_contents"].items():
            promised.setdefault(artifact, {})[reader] = found
    for artifact, readers in promised.items():
        if artifact in plan.finished:
            check_readers(
                plan.experiment.store, artifact, contents(plan.finished[artifact]), readers
            )
    return promised


def check_readers(store: Store, artifact: str, actual: str, readers: Mapping[str, str]) -> None:
    """Stop if finished work was derived from other bytes than those `artifact` now has."""
    stale = [str(store.folder(reader)) for reader, found in readers.items() if found != actual]
    if stale:
        raise InputError(
            f"{artifact} is not what it was when these were made from it. Restore it, or delete "
            "them (and their copies in results/shared) to have them made again:\n"
            + "\n".join(stale)
        )


def _priorities(nodes: dict[str, Node]) -> dict[str, int]:
    """The longest chain of work after each node, so that serial training starts early."""
    chain = dict.fromkeys(nodes, 0)
    for node in reversed(nodes.values()):
        chain[node.id] += TRAINING_COST if STAGES[node.stage].from_scratch else 1
        for parent in node.parents:
            chain[parent.id] = max(chain[parent.id], chain[node.id])
    return chain


def _write_specs(plan: Plan, gates: list[Node], promised: Mapping[str, Mapping[str, str]]) -> None:
    experiment, priorities, ungated = plan.experiment, _priorities(plan.nodes), ancestry(gates)
    compute = experiment.config.compute
    for node in plan.nodes.values():
        for marker in plan.markers([node]):
            # Another run may have finished it just now, and then needs its marker.
            if Path(marker).exists() and not experiment.store.record(node.id):
                Path(marker).unlink(missing_ok=True)
            spec = {
                "id": node.id,
                "name": node.name,
                "recipe": node.recipe,
                "local": node.local,
                "is_pin": bool(node.artifact and not node.inputs),
                "compute": compute,
                "backends": experiment.foundation.backends,
                "readers": promised.get(node.id, {}),
                "priority": priorities[node.id],
                "demand": demand(node.stage, compute),
                "needs": plan.markers(node.parents + ([] if node.id in ungated else gates)),
            }
            write_if_changed(_spec_file(marker), to_json(spec))

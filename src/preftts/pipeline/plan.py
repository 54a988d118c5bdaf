"""What is left to do, written out as one spec file per job for Snakemake."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from preftts.errors import InputError
from preftts.files import write_if_changed
from preftts.pipeline.backends import Backends
from preftts.pipeline.catalogue import STAGES
from preftts.pipeline.experiment import RESULTS, Experiment
from preftts.pipeline.gpus import demand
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


def make_plan(experiment: Experiment, roots: Iterable[Node]) -> Plan:
    """Write a spec for each unfinished node that `roots` come from."""
    # With released weights, nothing dear starts before the preflight has passed.
    is_gated = experiment.foundation.backends != Backends()
    gates = list(experiment.notes("preflight").values()) if is_gated else []
    nodes = ancestry([*gates, *roots])
    experiment.weights.save()
    finished = {name: record for name, node in nodes.items() if (record := experiment.record(node))}
    plan = Plan(experiment, nodes, finished)
    _write_specs(plan, gates, _promised_contents(plan))
    return plan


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
                "compute": compute,
                "backends": experiment.foundation.backends,
                "readers": promised.get(node.id, {}),
                "priority": priorities[node.id],
                "demand": demand(node.stage, compute),
                "needs": plan.markers(node.parents + ([] if node.id in ungated else gates)),
            }
            write_if_changed(_spec_file(marker), to_json(spec))

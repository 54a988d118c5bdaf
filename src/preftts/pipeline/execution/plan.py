"""What is left to do, as one spec for each of Snakemake's jobs."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, cast

from pydantic_core import to_json

from preftts.common.errors import InputError
from preftts.common.files import write_if_changed
from preftts.common.hashing import digest
from preftts.pipeline.backends import Backends
from preftts.pipeline.execution.gpus import Demand, demand
from preftts.pipeline.graph.experiment import Experiment
from preftts.pipeline.stage import Finished, Node, ancestry
from preftts.pipeline.store import migrations
from preftts.pipeline.store.artifacts import RESULTS, Record, Store, contents
from preftts.pipeline.store.lineage import Lineage

JOBS = RESULTS / "work" / "jobs"
TRAINING_COST = 10  # in jobs on one shard


class Spec(TypedDict):
    id: str
    recipe: dict[str, Any]
    node: dict[str, Any]  # from `Stage.to_json`
    compute: Any
    backends: Any
    readers: Mapping[str, str]  # finished artifacts, each with the contents that it found here
    priority: int
    demand: Demand
    needs: list[str]  # markers


def marker_of(stage: str, job: str) -> str:
    """The file that Snakemake waits for. It deletes outputs, so it never sees the store."""
    return f"{JOBS}/{stage}/{job}.done"


def _spec_file(marker: str) -> Path:
    return Path(marker).with_suffix(".json")


def read_spec(marker: str) -> Spec:
    return cast(Spec, json.loads(_spec_file(marker).read_bytes()))


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    nodes: dict[str, Node]
    finished: dict[str, Record]
    gates: list[Node]  # every other job waits for these

    def markers(self, nodes: Iterable[Node]) -> list[str]:
        """The markers of those nodes that are not finished."""
        waiting = {node.id: self.nodes[node.id] for node in nodes if node.id not in self.finished}
        return [marker_of(node.stage, node.job_name) for node in waiting.values()]

    def specs(self) -> Iterator[tuple[str, Spec]]:
        """Each unfinished node's, with its marker."""
        priorities, ungated = _priorities(self.nodes), ancestry(self.gates)
        promised, compute = _promised_contents(self), self.experiment.config.compute
        for node in self.nodes.values():
            for marker in self.markers([node]):
                if isinstance(node, Finished):
                    raise InputError(
                        f"{node.folder} has gone, and only earlier code could make it: restore it, "
                        "or build a table that lists this arm to train it anew"
                    )
                spec = Spec(
                    id=node.id,
                    recipe=node.recipe,
                    node=node.to_json(),
                    compute=compute,
                    backends=self.experiment.starting.backends,
                    readers=promised.get(node.id, {}),
                    priority=priorities[node.id],
                    demand=demand(node, compute),
                    needs=self.markers(node.parents + ([] if node.id in ungated else self.gates)),
                )
                yield marker, spec


def whole_graph(experiment: Experiment, roots: Iterable[Node]) -> Plan:
    """The plan as if nothing were finished, for drawing. It writes no job."""
    gates = _gates(experiment)
    return Plan(experiment, ancestry([*gates, *roots]), {}, gates)


def make_plan(experiment: Experiment, roots: Iterable[Node], gated: bool = True) -> Plan:
    """Write a spec for each unfinished node that `roots` come from."""
    gates = _gates(experiment) if gated else []
    nodes = ancestry([*gates, *roots])
    experiment.weights.save()
    finished = {name: record for name, node in nodes.items() if (record := experiment.record(node))}
    plan, lineage = Plan(experiment, nodes, finished, gates), Lineage(experiment.store)
    migrations.refuse_mislinked(finished, lineage)
    _index_by_content(plan, lineage)
    for marker, spec in plan.specs():
        # Another run may have finished it just now, and then needs its marker.
        if Path(marker).exists() and not experiment.store.record(spec["id"]):
            Path(marker).unlink(missing_ok=True)
        write_if_changed(_spec_file(marker), to_json(spec))
    return plan


def _gates(experiment: Experiment) -> list[Node]:
    """With released weights, nothing dear starts before the preflight has passed."""
    if experiment.starting.backends == Backends():
        return []
    return list(filter(experiment.can_build, experiment.notes("preflight").values()))


def _index_by_content(plan: Plan, lineage: Lineage) -> None:
    """Let each job find an earlier artifact with its settings and its inputs' bytes."""
    waiting = [node.recipe for name, node in plan.nodes.items() if name not in plan.finished]
    wanted = {(recipe["stage"], digest([recipe["code"], recipe["params"]])) for recipe in waiting}
    store, by_content = lineage.store, {}
    for stage in {stage for stage, _ in wanted}:
        for artifact, record in lineage.of_stage(stage).items():
            if (
                (stage, digest([record["code"], record["params"]])) in wanted
                and not (store.damaged / artifact).exists()
                and not migrations.is_mislinked(record, lineage)
            ):
                by_content[lineage.content_key(record, record["input_contents"])] = artifact
    for content_key, artifact in by_content.items():
        store.remember(artifact, content_key)


def _promised_contents(plan: Plan) -> dict[str, dict[str, str]]:
    """For each artifact, what the finished artifacts that read it found in it."""
    promised: dict[str, dict[str, str]] = {}
    for reader, record in plan.finished.items():
        for artifact, found in record["input_contents"].items():
            promised.setdefault(artifact, {})[reader] = found
    for artifact, readers in promised.items():
        if record_now := plan.finished.get(artifact):
            check_readers(plan.experiment.store, artifact, contents(record_now), readers)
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
        chain[node.id] += TRAINING_COST if node.resources.is_long else 1
        for parent in node.parents:
            chain[parent.id] = max(chain[parent.id], chain[node.id])
    return chain

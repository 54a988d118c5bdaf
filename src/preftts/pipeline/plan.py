"""What is left to do, written out as one spec file per job for Snakemake."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from preftts.errors import InputError
from preftts.files import write_atomically, write_if_changed
from preftts.pipeline import sharing
from preftts.pipeline.backends import Backends
from preftts.pipeline.catalogue import STAGES
from preftts.pipeline.config import Config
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
    config: Config
    store: Store
    backends: Backends
    tables: dict[str, Node]
    reports: dict[str, dict[str, Node]]  # by target, then study
    nodes: dict[str, Node]
    finished: dict[str, Record]

    def markers(self, nodes: Iterable[Node]) -> list[str]:
        """The markers of those nodes that are not finished."""
        waiting = {node.id: self.nodes[node.id] for node in nodes if node.id not in self.finished}
        return [marker_of(n.stage, f"{n.label}.{Path(n.id).name[:8]}") for n in waiting.values()]

    def publish(self, name: str) -> str:
        """Copy a finished table to `results/tables` and return its Markdown."""
        artifact = self.tables[name].id
        folder = self.store.folder(artifact)
        for file in self.store.verified(artifact)["files"]:
            write_atomically(self.store.results / "tables" / file, (folder / file).read_bytes())
        return (folder / f"{name}.md").read_text("utf-8")

    def report(self, target: str) -> str:
        """Write a finished preflight or pilot to `results` and return it."""
        folders = {name: self.store.folder(node.id) for name, node in self.reports[target].items()}
        text = "\n".join(
            f"# {target}: {name}\n\n{(folder / 'report.md').read_text('utf-8')}\nFiles: {folder}\n"
            for name, folder in folders.items()
        )
        write_atomically(self.store.results / f"{target}.md", text.encode())
        return text

    def share(self) -> str:
        studies = self.config.all_studies
        everything = all(study.data.share_recordings for study in studies if study.data.manifest)
        allowed = [node.id for node in self.nodes.values() if everything or not node.private]
        count = sharing.share(self.store, allowed)
        private = len(self.nodes) - len(allowed)
        left_out = f", without {private} that hold your recordings" if private else ""
        return f"{count} artifacts are in {sharing.mirror(self.store)}{left_out}."


def make_plan(overrides: Mapping[str, Any] | None = None) -> Plan:
    """Plan the experiment in the current folder."""
    experiment = Experiment.here(overrides)
    store, nodes, backends = experiment.store, experiment.nodes, experiment.foundation.backends
    experiment.weights.save()
    records = {name: store.record(name) or sharing.restore(store, name) for name in nodes}
    finished = {name: record for name, record in records.items() if record}
    plan = Plan(
        experiment.config, store, backends, experiment.tables, experiment.reports, nodes, finished
    )
    _write_specs(plan, _promised_contents(plan))
    return plan


def _promised_contents(plan: Plan) -> dict[str, dict[str, str]]:
    """For each artifact, what the finished artifacts that read it found in it."""
    promised: dict[str, dict[str, str]] = {}
    for reader, record in plan.finished.items():
        for artifact, found in record["input_contents"].items():
            promised.setdefault(artifact, {})[reader] = found
    for artifact, readers in promised.items():
        if artifact in plan.finished:
            check_readers(plan.store, artifact, contents(plan.finished[artifact]), readers)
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


def _write_specs(plan: Plan, promised: Mapping[str, Mapping[str, str]]) -> None:
    priorities = _priorities(plan.nodes)
    # With released weights, nothing dear starts before the preflight has passed.
    gates = list(plan.reports["preflight"].values()) if plan.backends != Backends() else []
    ungated = ancestry(gates)
    for node in plan.nodes.values():
        for marker in plan.markers([node]):
            Path(marker).unlink(missing_ok=True)
            spec = {
                "id": node.id,
                "recipe": node.recipe,
                "local": node.local,
                "compute": plan.config.compute,
                "backends": plan.backends,
                "readers": promised.get(node.id, {}),
                "priority": priorities[node.id],
                "demand": demand(node.stage, plan.config.compute),
                "needs": plan.markers(node.parents + ([] if node.id in ungated else gates)),
            }
            write_if_changed(_spec_file(marker), to_json(spec))

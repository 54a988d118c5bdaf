"""An experiment's settings and graphs. Nothing here writes a job."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from preftts.common.errors import raise_problems
from preftts.pipeline.config.file import load_config
from preftts.pipeline.config.study import Config, Study
from preftts.pipeline.graph.as_trained import AsTrained
from preftts.pipeline.graph.data_checks import data_problems, unknown_languages
from preftts.pipeline.graph.digests import FileDigests
from preftts.pipeline.graph.earlier_runs import EarlierRuns
from preftts.pipeline.graph.pilot_node import pilot_node
from preftts.pipeline.graph.preflight_node import preflight_node
from preftts.pipeline.graph.shards import NO_RECORDINGS, Planner
from preftts.pipeline.graph.starting_model import StartingModel
from preftts.pipeline.graph.study_graph import Graph
from preftts.pipeline.graph.weight_ids import WeightIds
from preftts.pipeline.stage import Node, ancestry, substituted
from preftts.pipeline.stages import STAGES
from preftts.pipeline.stages.data.ingest import Ingest
from preftts.pipeline.stages.reports.table import Table
from preftts.pipeline.store.artifacts import RESULTS, Record, Store
from preftts.pipeline.store.lineage import Lineage
from preftts.pipeline.store.sharing import restore

FIRST_STUDY = "main"
NOTE_TARGETS = ("preflight", "pilot", "checkpoints")  # each writes results/TARGET.md
OTHER_RULES = ("all", "share", "report", "done", "compare_sets", "publish_table")


def rule_of(stage: str) -> str:
    """Snakemake's rule for a stage, which cannot have the name of a target."""
    return f"run_{stage}" if stage in NOTE_TARGETS else stage


@dataclass(frozen=True)
class Experiment:
    config: Config
    store: Store
    weights: WeightIds
    starting: StartingModel
    planner: Planner
    earlier: EarlierRuns
    _graphs: dict[str, Graph] = field(default_factory=dict)

    @property
    def studies(self) -> dict[str, Study]:
        return {FIRST_STUDY: self.config, **self.config.studies}

    def graph(self, name: str) -> Graph:
        """A further study's data is read only when something of it is wanted."""
        if name not in self._graphs:
            study, shards = self.studies[name], self.starting.shards
            if study.data != self.config.data:
                shards = self.planner.shards(study.data, RESULTS / f"data.{name}.lock")
            raise_problems(list(data_problems(self.starting, study, shards)))
            self._graphs[name] = Graph(self.starting, study, shards, self.earlier, self.planner)
        return self._graphs[name]

    def check_languages(self) -> None:
        """Of the studies that have been asked for so far."""
        for graph in self._graphs.values():
            raise_problems(list(unknown_languages(graph.study, graph.shards)))

    @property
    def graphs(self) -> dict[str, Graph]:
        return {name: self.graph(name) for name in self.studies}

    @property
    def table_names(self) -> list[str]:
        return [name for study in self.studies.values() for name in study.tables]

    @property
    def tables(self) -> dict[str, Table]:
        """Those that the data allow."""
        return {name: node for graph in self.graphs.values() for name, node in graph.tables.items()}

    def study_of(self, table: str) -> str:
        return next(name for name, study in self.studies.items() if table in study.tables)

    def table(self, name: str) -> Table:
        return self.graph(self.study_of(name)).table(name)

    def notes(self, target: str, retrained: Container[str] = ()) -> dict[str, Node]:
        """The nodes of one of `NOTE_TARGETS`, by their study or arm."""
        active = {n: g for n, g in self.graphs.items() if g.shards["preference"] and g.tables}
        if target == "checkpoints":
            return {
                f"{name}.{arm}": self.choice(AsTrained.find(graph, arm, retrained))
                for name, graph in active.items()
                for arm in graph.listed_arms
                if graph.shards["dev"]
            }
        make = preflight_node if target == "preflight" else pilot_node
        return {name: make(graph, name) for name, graph in active.items()}

    def choice(self, arm: AsTrained) -> Node:
        """A clone without the manifest judges on what needs no recordings that it lacks."""

        def at_hand(node: Node) -> Node | None:
            if self.is_built(node):
                return node
            return NO_RECORDINGS if _needs_the_manifest(node) else None

        return substituted([arm.choice], at_hand)[0]

    def can_build(self, node: Node) -> bool:
        return self.is_built(node) or (
            not _needs_the_manifest(node) and all(map(self.can_build, node.parents))
        )

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """All that any target needs."""
        notes = [node for target in NOTE_TARGETS for node in self.notes(target).values()]
        return ancestry([*notes, *self.tables.values()])

    def reusable(self) -> set[str]:
        """The ids of `nodes`, and of what has been made from the runs that stale arms last had."""
        runs: dict[str, Node] = {}
        for graph in self.graphs.values():
            for arm in graph.listed_arms:
                runs |= AsTrained.find(graph, arm).pins
        pinned = substituted(self.nodes.values(), lambda node: runs.get(node.id))
        return {*self.nodes, *ancestry(pinned)}

    def record(self, node: Node) -> Record | None:
        """Its record, if it is finished here or has been pulled."""
        return self.store.record(node.id) or restore(self.store, node.id)

    def is_built(self, node: Node) -> bool:
        return self.record(node) is not None

    def verified(self, node: Node) -> Path:
        self.store.verified(node.id)
        return self.store.folder(node.id)

    @classmethod
    def here(cls, overrides: Mapping[str, Any] | None = None) -> Self:
        """The experiment in the current folder."""
        config, store = load_config(Path("params.yaml"), overrides), Store(RESULTS)
        raise_problems([f"params.yaml: {problem}" for problem in _name_problems(config)])
        digests = FileDigests(store.work / "digests.json")
        weights, planner = WeightIds(store, digests), Planner(config, digests)
        shards = planner.shards(config.data, RESULTS / "data.lock")
        starting = StartingModel(config, shards, weights, lineage := Lineage(store))
        experiment = cls(config, store, weights, starting, planner, EarlierRuns(lineage))
        experiment.graph(FIRST_STUDY)  # so that faults in the data show at once
        return experiment


def _name_problems(config: Config) -> Iterator[str]:
    if FIRST_STUDY in config.studies:
        yield f"studies.{FIRST_STUDY}: the name of the first study"
    rules = {*OTHER_RULES, *NOTE_TARGETS, *map(rule_of, STAGES)}
    for study in config.all_studies:
        yield from (f"tables.{n}: the name of another target" for n in study.tables if n in rules)
    on_gpus = [name for name, stage in STAGES.items() if stage.resources.jobs_per_gpu]
    if not set(config.compute.jobs_per_gpu) <= set(on_gpus):
        yield f"compute: jobs_per_gpu takes the stages {', '.join(on_gpus)}"


def _needs_the_manifest(node: Node) -> bool:
    """It is planned from the lock file, which holds its digest and not its rows."""
    return isinstance(node, Ingest) and node.is_private and node.content is None

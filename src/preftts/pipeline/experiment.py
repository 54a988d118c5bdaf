"""An experiment's settings and graphs. Nothing here writes a job."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from preftts.errors import InputError, raise_problems
from preftts.pipeline.choices import choice_node
from preftts.pipeline.config import NOTE_TARGETS, Config
from preftts.pipeline.config_file import load_config
from preftts.pipeline.data_checks import data_problems
from preftts.pipeline.digests import FileDigests
from preftts.pipeline.foundation import Foundation
from preftts.pipeline.graph import Graph
from preftts.pipeline.nodes import Node, ancestry
from preftts.pipeline.rehearsals import pilot_node, preflight_node
from preftts.pipeline.shards import Planner
from preftts.pipeline.sharing import restore
from preftts.pipeline.store import Record, Store
from preftts.pipeline.weight_ids import WeightIds

RESULTS = Path("results")
FIRST_STUDY = "main"


@dataclass(frozen=True)
class Experiment:
    config: Config
    store: Store
    weights: WeightIds
    foundation: Foundation
    graphs: dict[str, Graph]  # by study

    @property
    def table_names(self) -> list[str]:
        return [name for graph in self.graphs.values() for name in graph.study.tables]

    def graph_of(self, table: str) -> Graph:
        return next(graph for graph in self.graphs.values() if table in graph.study.tables)

    def table(self, name: str) -> Node:
        return self.graph_of(name).table(name)

    def notes(self, target: str) -> dict[str, Node]:
        """The nodes of one of `NOTE_TARGETS`, by their study or arm."""
        active = {n: g for n, g in self.graphs.items() if g.study.tables and g.shards["preference"]}
        if target == "checkpoints":
            return {
                f"{name}.{arm}": choice_node(graph, arm)
                for name, graph in active.items()
                for arm in graph.study.listed_arms
                if graph.shards["dev"]
            }
        make = preflight_node if target == "preflight" else pilot_node
        return {name: make(graph, name) for name, graph in active.items()}

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """All that any target needs."""
        notes = [node for target in NOTE_TARGETS for node in self.notes(target).values()]
        return ancestry([*notes, *map(self.table, self.table_names)])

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
        if FIRST_STUDY in config.studies:
            raise InputError(f"params.yaml: studies.{FIRST_STUDY}: the name of the first study")
        digests = FileDigests(store.work / "digests.json")
        weights, planner = WeightIds(store, digests), Planner(config, digests)
        shards = planner.shards(config.data, RESULTS / "data.lock")
        foundation = Foundation(config, shards, weights)
        graphs = {FIRST_STUDY: Graph(foundation, config, shards)}
        for name, study in config.studies.items():
            lock = RESULTS / f"data.{name}.lock"
            own = shards if study.data == config.data else planner.shards(study.data, lock)
            graphs[name] = Graph(foundation, study, own)
        raise_problems(
            [
                p
                for graph in graphs.values()
                for p in data_problems(foundation, graph.study, graph.shards)
            ]
        )
        return cls(config, store, weights, foundation, graphs)

"""An experiment's settings and graphs. Nothing here writes a job."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from preftts.errors import InputError, raise_problems
from preftts.pipeline.config import Config
from preftts.pipeline.config_file import load_config
from preftts.pipeline.data_checks import data_problems
from preftts.pipeline.digests import FileDigests
from preftts.pipeline.foundation import Foundation
from preftts.pipeline.graph import Graph
from preftts.pipeline.nodes import Node, ancestry
from preftts.pipeline.rehearsals import pilot_node, preflight_node
from preftts.pipeline.shards import Planner
from preftts.pipeline.store import Store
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

    @cached_property
    def tables(self) -> dict[str, Node]:
        return {name: node for graph in self.graphs.values() for name, node in graph.tables.items()}

    @cached_property
    def reports(self) -> dict[str, dict[str, Node]]:
        """By target, then study."""
        active = {name: g for name, g in self.graphs.items() if g.tables and g.shards["preference"]}
        return {
            target: {name: make(graph, name) for name, graph in active.items()}
            for target, make in (("preflight", preflight_node), ("pilot", pilot_node))
        }

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """All that any target needs."""
        reports = [node for found in self.reports.values() for node in found.values()]
        return ancestry([*reports, *self.tables.values()])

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

"""An arm as it was last trained with its settings, even if today's code would train it again."""

from collections.abc import Container
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from preftts.pipeline.graph.study_graph import Graph
from preftts.pipeline.stage import Finished, Node, Stage, substituted
from preftts.pipeline.stages.bases.checkpoint import Checkpoint
from preftts.pipeline.store.migrations import first_shard_of_first_releases
from preftts.pipeline.store.sharing import restore


@dataclass(frozen=True)
class AsTrained:
    graph: Graph
    name: str
    # By the id that today's code gives them: the stale run, its starting models and its codec.
    pins: dict[str, Node] = field(default_factory=dict)
    was_damaged: bool = False  # a stale run has been deleted for that

    @classmethod
    def find(cls, graph: Graph, name: str, retrained: Container[str] = ()) -> Self:
        """`retrained` holds the ids of runs that are about to be trained, stale or not."""
        earlier, node = graph.earlier, graph.checkpoint(name).node

        def is_built(artifact: str) -> bool:
            return bool(earlier.store.record(artifact) or restore(earlier.store, artifact))

        if node.stage == "released" or node.id in retrained or is_built(node.id):
            return cls(graph, name)
        runs = earlier.of(node)
        if not runs and name in graph.study.arms and graph.study.arms[name].start:
            parts = (graph.starting, graph.study, graph.shards, earlier, graph.planner)
            old = Graph(*parts, first_shard_of_first_releases)
            runs = earlier.of(old.train(name))
        if not (run := next(filter(is_built, runs), None)):
            return cls(graph, name, was_damaged=any(map(earlier.store.awaits_repair, runs)))
        return cls(graph, name, _pins(graph, node, run))

    def checkpoint(self, count: int | None) -> Checkpoint:
        checkpoint = self.graph.checkpoint(self.name, count)
        return replace(checkpoint, node=self.pinned(checkpoint.node))

    @property
    def codec(self) -> Node:
        return self.pinned(self.graph.starting.codec)

    @cached_property
    def choice(self) -> Node:
        return self.pinned(self.graph.choice(self.name))

    @property
    def notice(self) -> str:
        if not self.pins:
            return ""
        cause = "under earlier rewards" if self.name in self.graph.study.arms else "by earlier code"
        return (
            f"{self.name} was trained {cause}, with the settings now in params.yaml. Building a "
            "table that lists it trains it again if what it learns from has changed."
        )

    def pinned(self, root: Stage[Any]) -> Stage[Any]:
        if not self.pins:
            return root
        return substituted([root], lambda node: self.pins.get(node.id))[0]


def _pins(graph: Graph, node: Node, artifact: str) -> dict[str, Node]:
    """A pin has no inputs, so nothing that it was made from is planned."""
    if node.id == artifact:
        return {}
    pins: dict[str, Node] = {node.id: Finished(label=node.label, artifact=artifact)}
    if record := graph.earlier.lineage.record(artifact):
        for role in ("model", "codec"):
            for parent, name in zip(
                node.inputs.get(role, []), record["inputs"].get(role, []), strict=True
            ):
                pins |= _pins(graph, parent, name)
    return pins

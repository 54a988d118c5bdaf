"""The nodes behind one table: its scores, its audio and the runs that it compares."""

from collections.abc import Sequence
from functools import cached_property

from preftts.common.errors import InputError
from preftts.pipeline.graph.experiment import Experiment
from preftts.pipeline.stage import Node


class TableContents:
    def __init__(self, experiment: Experiment, name: str) -> None:
        if name not in experiment.table_names:
            known = ", ".join(experiment.table_names)
            raise InputError(f"{name} is neither a file nor one of the tables {known}")
        self.experiment, self.name = experiment, name
        self.node = experiment.table(name)
        self.graph = experiment.graph(experiment.study_of(name))
        self.config = self.graph.study.tables[name]
        self.shards = self.graph.held_out(self.config)
        self.scores = self.node.scores

    @cached_property
    def audio(self) -> dict[str, list[Node]]:
        graph = self.graph
        return {
            row: self.at_hand(
                [
                    graph.score_nodes.audio(s, graph.held_out_codes(s, row, model))
                    for s in self.shards
                ]
            )
            for row, (model, *_) in graph.rows_of(self.config).items()
        }

    def at_hand(self, audio: Sequence[Node]) -> list[Node]:
        """A clone without the manifest cannot make the audio that needs its recordings."""
        if any(shard.rows for shard in self.shards):
            return list(audio)
        built = self.experiment.is_built
        return [
            node
            for node in audio
            if built(node) or (node.parents and all(map(built, node.parents)))
        ]

    @property
    def needs(self) -> list[Node]:
        own = [node for shard in self.shards for node in (shard.recordings, shard.voices)]
        by_row: list[Sequence[Node]] = [*self.scores.values(), *self.audio.values()]
        prompts = [shard.prompts for shard in self.shards]
        return [self.node, *prompts, *self.at_hand(own), *(n for nodes in by_row for n in nodes)]

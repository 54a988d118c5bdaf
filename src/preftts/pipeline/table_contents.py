"""The nodes behind one table: its scores, its audio and the runs that it compares."""

from functools import cached_property

from preftts.errors import InputError
from preftts.pipeline.experiment import Experiment
from preftts.pipeline.nodes import Node


class TableContents:
    def __init__(self, experiment: Experiment, name: str) -> None:
        if name not in experiment.table_names:
            known = ", ".join(experiment.table_names)
            raise InputError(f"{name} is neither a file nor one of the tables {known}")
        self.experiment, self.name = experiment, name
        self.node = experiment.table(name)
        self.graph = experiment.graph_of(name)
        self.config = self.graph.study.tables[name]
        self.shards = self.graph.held_out(self.config)
        self.scores = {row: self.node.inputs[f"scores:{row}"] for row in self.node.params["rows"]}

    @cached_property
    def audio(self) -> dict[str, list[Node]]:
        return {
            row: self.at_hand([n.inputs["transcripts"][0].inputs["audio"][0] for n in scores])
            for row, scores in self.scores.items()
        }

    def at_hand(self, audio: list[Node]) -> list[Node]:
        """A clone without the manifest cannot make the audio that needs its recordings."""
        if any(shard.rows for shard in self.shards):
            return audio
        built = self.experiment.is_built
        return [
            node
            for node in audio
            if built(node) or (node.parents and all(map(built, node.parents)))
        ]

    @property
    def needs(self) -> list[Node]:
        own = [node for shard in self.shards for node in (shard.recordings, shard.voices)]
        by_row = [*self.scores.values(), *self.audio.values()]
        prompts = [shard.prompts for shard in self.shards]
        return [self.node, *prompts, *self.at_hand(own), *(n for nodes in by_row for n in nodes)]

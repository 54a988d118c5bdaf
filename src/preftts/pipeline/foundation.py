"""The nodes that every study builds on: the codec and the model that the workflow trains."""

from dataclasses import dataclass
from functools import cached_property

from preftts.pipeline.config import Config, PhaseConfig, Study
from preftts.pipeline.nodes import Node
from preftts.pipeline.shards import Shard, Shards, shards_of

Inputs = dict[str, list[Node]]


@dataclass(frozen=True)
class Checkpoint:
    node: Node
    unit: str  # step or epoch
    count: int

    @property
    def params(self) -> dict[str, object]:
        return {self.unit: self.count}

    @property
    def inputs(self) -> Inputs:
        return {"model": [self.node]}


def model_prompts(study: Study, shard: Shard, untagged: bool = False) -> Node:
    """A shard's prompts as the model is given them, alike in training and sampling."""
    if not (study.tags or study.base or untagged):
        return shard.prompts
    params = {"tags": study.spelling.part("corpus", "model"), "untagged": untagged}
    return Node("respell", shard.label, params, {"prompts": [shard.prompts]})


class Foundation:
    def __init__(self, config: Config, shards: Shards) -> None:
        self.config = config
        self.shards = shards

    @cached_property
    def codec(self) -> Node:
        params = dict(self.config.codec) | {"seed": self.config.seed}
        audio = [shard.recordings for shard in shards_of(self.shards, "train")]
        return Node("codec", "world", params, {"audio": audio})

    def encode(self, shard: Shard, shifts: int | None = None) -> Node:
        inputs = {"codec": [self.codec], "audio": [shard.recordings]}
        return Node("encode", shard.label, {"shifts": shifts or self.config.model.shifts}, inputs)

    @cached_property
    def pretrained(self) -> Checkpoint:
        model = self.config.model
        start = Node("pretrain", "llama", {"shape": model.shape}, {"codec": [self.codec]})
        shards = shards_of(self.shards, *model.pretrain.splits)
        return self._supervised(start, model.pretrain, self.config, shards)

    @cached_property
    def sft(self) -> Checkpoint:
        phase = self.config.model.sft
        shards = shards_of(self.shards, *phase.splits)
        return self.continued("sft", "llama", self.pretrained, phase, self.config, shards)

    def continued(
        self,
        stage: str,
        label: str,
        start: Checkpoint,
        phase: PhaseConfig,
        study: Study,
        shards: list[Shard],
    ) -> Checkpoint:
        node = Node(stage, label, start.params, start.inputs)
        return self._supervised(node, phase, study, shards)

    def _supervised(
        self, start: Node, phase: PhaseConfig, study: Study, shards: list[Shard]
    ) -> Checkpoint:
        params = {"code_noise": phase.code_noise, "schedule": phase.schedule}
        inputs = {
            "prompts": [model_prompts(study, shard) for shard in shards],
            "codes": [self.encode(shard) for shard in shards],
        }
        params = {**start.params, **params, "seed": self.config.seed}
        node = Node(start.stage, start.label, params, {**start.inputs, **inputs})
        return Checkpoint(node, *phase.schedule.length)

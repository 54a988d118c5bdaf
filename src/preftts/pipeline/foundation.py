"""The nodes that every study builds on: the codec and the model, trained or released."""

from dataclasses import dataclass, replace
from functools import cached_property

from preftts.models.registry import (
    CODECS,
    ENCODE_AT_SHIFTS,
    MODELS,
    OUTPUT_RATES,
    RENDER_WITHOUT_A_VOICE,
    Backend,
)
from preftts.models.settings import CODEC_RATE
from preftts.pipeline.backends import Backends
from preftts.pipeline.config import Config, PhaseConfig, Study
from preftts.pipeline.nodes import Node
from preftts.pipeline.shards import Shard, Shards, shards_of
from preftts.pipeline.weight_ids import WeightIds
from preftts.plugins import Registry

Inputs = dict[str, list[Node]]
Params = dict[str, object]


@dataclass(frozen=True)
class Checkpoint:
    node: Node
    unit: str  # step or epoch
    count: int
    precision: Params

    @property
    def params(self) -> Params:
        return {self.unit: self.count, **self.precision}

    @property
    def inputs(self) -> Inputs:
        return {"model": [self.node]}


class Foundation:
    def __init__(self, config: Config, shards: Shards, weights: WeightIds) -> None:
        self.config = config
        self.shards = shards
        self.weights = weights
        model = config.model
        # Settings enter ids only when they are set, so artifacts made without them stay valid.
        self.precision: Params = (
            {} if model.precision == "float32" else {"precision": model.precision}
        )

    @cached_property
    def backends(self) -> Backends:
        config = self.config

        def pinned(name: str | None, registry: Registry, options: Params) -> Backend | None:
            return Backend(self.weights.identify(name, registry)[1], options) if name else None

        worker = config.compute.worker.model_dump() if config.compute.worker else {}
        return Backends(
            pinned(config.model.load, MODELS, config.model.options),
            pinned(config.codec_name, CODECS, config.codec.options | worker),
        )

    def _released(self, label: str, name: str, registry: Registry, options: Params) -> Node:
        weights, _ = self.weights.identify(name, registry)
        return Node("released", label, {"weights": weights, "options": options})

    @cached_property
    def codec(self) -> Node:
        codec = self.config.codec
        if name := self.config.codec_name:
            return self._released("codec", name, CODECS, codec.options)
        params = {key: getattr(codec, key) for key in ("codes", "max_clips", "refiner", "schedule")}
        audio = [shard.recordings for shard in shards_of(self.shards, "train")]
        return Node("codec", "world", params | {"seed": self.config.seed}, {"audio": audio})

    @property
    def output_rate(self) -> int:
        codec = self.backends.codec
        return OUTPUT_RATES.get(codec.kind, CODEC_RATE) if codec else CODEC_RATE

    def encode(self, audio: Node, shifts: int | None = None) -> Node:
        params = {"shifts": shifts or self.config.model.shifts}
        if (codec := self.backends.codec) and codec.kind not in ENCODE_AT_SHIFTS:
            params["shifts"] = 1
        return Node("encode", audio.label, params, {"codec": [self.codec], "audio": [audio]})

    def decode(self, shard: Shard, codes: Node) -> Node:
        inputs = {"codec": [self.codec], "codes": [codes]}
        codec = self.backends.codec
        if codec and codec.kind not in RENDER_WITHOUT_A_VOICE and self.config.model.takes_voices:
            inputs["voices"] = [shard.voices]
        return Node("decode", codes.label, {}, inputs)

    def respells(self, study: Study) -> bool:
        return bool(study.tags or study.base or (self.config.model.load and study.uses_tags))

    def spelt(self, study: Study, texts: Node, untagged: bool = False) -> Node:
        if not (self.respells(study) or untagged):
            return texts
        params = {"tags": study.spelling.part("corpus", "model"), "untagged": untagged}
        return Node("respell", texts.label, params, {"prompts": [texts]})

    def spoken(
        self, study: Study, shard: Shard, untagged: bool = False, recorded: bool = False
    ) -> Node:
        """A shard's prompts as the model is given them, alike in training and sampling."""
        prompts = self.spelt(study, shard.prompts, untagged)
        if shard.voice_texts is None:
            return prompts
        inputs = {
            "prompts": [prompts],
            "texts": [self.spelt(study, shard.voice_texts)],
            "codes": [self.encode(shard.voices, shifts=1)],
        }
        return Node("condition", shard.label, {"own_voices_only": recorded}, inputs)

    @cached_property
    def pretrained(self) -> Checkpoint:
        model = self.config.model
        if model.load:
            node = self._released("model", model.load, MODELS, model.options)
            return Checkpoint(node, "step", 0, self.precision)
        assert model.pretrain  # the configuration checks this
        params = {"shape": model.shape, **self.precision}
        start = Node("pretrain", "llama", params, {"codec": [self.codec]})
        shards = shards_of(self.shards, *model.pretrain.splits)
        return self._supervised(start, model.pretrain, self.config, shards)

    @cached_property
    def sft(self) -> Checkpoint:
        model = self.config.model
        if model.sft is None:
            return self.pretrained
        stage, label = ("finetune", "sft") if model.load else ("sft", "llama")
        shards = shards_of(self.shards, *model.sft.splits)
        return self.continued(stage, label, self.pretrained, model.sft, self.config, shards)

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
        params = {
            "code_noise": phase.code_noise,
            "schedule": phase.schedule,
            "seed": self.config.seed,
        }
        if phase.lora:
            params["lora"] = phase.lora
        if phase.join > 1:
            params |= {"join": phase.join, "join_others": phase.join_others}
        inputs = {
            "prompts": [self.spoken(study, shard, recorded=True) for shard in shards],
            "codes": [self.encode(shard.recordings) for shard in shards],
        }
        node = replace(start, params={**start.params, **params}, inputs={**start.inputs, **inputs})
        return Checkpoint(node, *phase.schedule.length, self.precision)

"""The nodes that every study starts from: the codec and the model, trained or released."""

from functools import cached_property
from typing import Any

from preftts.common.registry import Registry
from preftts.from_scratch.shapes import CODEC_RATE
from preftts.models.registry import (
    CODECS,
    ENCODE_AT_SHIFTS,
    MODELS,
    OUTPUT_RATES,
    RENDER_WITHOUT_A_VOICE,
    Backend,
)
from preftts.pipeline.backends import Backends
from preftts.pipeline.config.sections import PhaseConfig
from preftts.pipeline.config.study import Config, Study
from preftts.pipeline.graph.shards import Shard, Shards, shards_of
from preftts.pipeline.graph.weight_ids import WeightIds
from preftts.pipeline.stage import AudioNode, CodesNode, PromptsNode, WeightsNode
from preftts.pipeline.stages.bases.checkpoint import Checkpoint
from preftts.pipeline.stages.bases.supervised import SupervisedFields
from preftts.pipeline.stages.data.condition import Condition
from preftts.pipeline.stages.data.respell import Respell
from preftts.pipeline.stages.models.codec import TrainCodec
from preftts.pipeline.stages.models.pretrain import Pretrain
from preftts.pipeline.stages.models.released import Released
from preftts.pipeline.stages.models.sft import Sft
from preftts.pipeline.stages.speech.decode import Decode
from preftts.pipeline.stages.speech.encode import Encode
from preftts.pipeline.store.lineage import Lineage
from preftts.pipeline.store.migrations import under_former_id


class StartingModel:
    def __init__(
        self, config: Config, shards: Shards, weights: WeightIds, lineage: Lineage
    ) -> None:
        self.config, self.shards, self.weights, self.lineage = config, shards, weights, lineage
        self.precision = config.model.precision

    @cached_property
    def backends(self) -> Backends:
        config = self.config

        def pinned(name: str | None, registry: Registry, options: dict[str, Any]) -> Backend | None:
            return Backend(self.weights.identify(name, registry).name, options) if name else None

        worker = config.compute.worker.model_dump() if config.compute.worker else {}
        return Backends(
            pinned(config.model.load, MODELS, config.model.options),
            pinned(config.codec_name, CODECS, config.codec.options | worker),
        )

    def _released(self, name: str, registry: Registry, options: dict[str, Any]) -> Released:
        weights = self.weights.identify(name, registry).identity
        return Released(label=registry.noun, weights=weights, options=options)

    @cached_property
    def codec(self) -> WeightsNode:
        codec = self.config.codec
        if name := self.config.codec_name:
            return self._released(name, CODECS, codec.options)
        assert codec.schedule  # the configuration checks this
        return TrainCodec(
            label="world",
            audio=[shard.recordings for shard in shards_of(self.shards, "train")],
            codes=codec.codes,
            max_clips=codec.max_clips,
            refiner=codec.refiner,
            schedule=codec.schedule,
            seed=self.config.seed,
        )

    @property
    def output_rate(self) -> int:
        codec = self.backends.codec
        return OUTPUT_RATES.get(codec.kind, CODEC_RATE) if codec else CODEC_RATE

    def encode(self, audio: AudioNode, shifts: int | None = None) -> Encode:
        if (codec := self.backends.codec) and codec.kind not in ENCODE_AT_SHIFTS:
            shifts = 1
        shifts = shifts or self.config.model.shifts
        return Encode(label=audio.label, codec=self.codec, audio=audio, shifts=shifts)

    def decode(self, shard: Shard, codes: CodesNode) -> Decode:
        codec, voices = self.backends.codec, None
        if codec and codec.kind not in RENDER_WITHOUT_A_VOICE and self.config.model.takes_voices:
            voices = shard.voices
        return Decode(label=codes.label, codec=self.codec, codes=codes, voices=voices)

    def respells(self, study: Study) -> bool:
        return bool(study.tags or study.base or (self.config.model.load and study.uses_tags))

    def spelt(self, study: Study, texts: PromptsNode, untagged: bool = False) -> PromptsNode:
        if not (self.respells(study) or untagged):
            return texts
        tags = study.spelling.part("corpus", "model")
        return Respell(label=texts.label, prompts=texts, tags=tags, untagged=untagged)

    def spoken(
        self, study: Study, shard: Shard, untagged: bool = False, recorded: bool = False
    ) -> PromptsNode:
        """A shard's prompts as the model is given them, alike in training and sampling."""
        prompts = self.spelt(study, shard.prompts, untagged)
        if shard.voice_texts is None:
            return prompts
        return Condition(
            label=shard.label,
            prompts=prompts,
            texts=self.spelt(study, shard.voice_texts),
            codes=self.encode(shard.voices, shifts=1),
            own_voices_only=recorded,
        )

    @cached_property
    def pretrained(self) -> Checkpoint:
        model = self.config.model
        if model.load:
            released = self._released(model.load, MODELS, model.options)
            return Checkpoint(released, "step", 0, self.precision)
        assert model.pretrain  # the configuration checks this
        shards = shards_of(self.shards, *model.pretrain.splits)
        node = Pretrain(
            label="llama",
            codec=self.codec,
            shape=model.shape,
            precision=self.precision,
            **self._supervised(model.pretrain, self.config, shards),
        )
        return Checkpoint(node, *model.pretrain.schedule.length, self.precision)

    @cached_property
    def sft(self) -> Checkpoint:
        model = self.config.model
        if model.sft is None:
            return self.pretrained
        shards, is_released = shards_of(self.shards, *model.sft.splits), bool(model.load)
        return self.fine_tuned("sft", self.pretrained, model.sft, self.config, shards, is_released)

    def fine_tuned(
        self,
        label: str,
        start: Checkpoint,
        phase: PhaseConfig,
        study: Study,
        shards: list[Shard],
        learns_names: bool,
    ) -> Checkpoint:
        training = self._supervised(phase, study, shards)
        node = Sft(label=label, learns_names=learns_names, **start.fields, **training)
        return Checkpoint(
            under_former_id(node, self.lineage), *phase.schedule.length, self.precision
        )

    def _supervised(
        self, phase: PhaseConfig, study: Study, shards: list[Shard]
    ) -> SupervisedFields:
        return {
            "prompts": [self.spoken(study, shard, recorded=True) for shard in shards],
            "codes": [self.encode(shard.recordings) for shard in shards],
            "schedule": phase.schedule,
            "code_noise": phase.code_noise,
            "seed": self.config.seed,
            "lora": phase.lora,
            "join": phase.join if phase.join > 1 else None,
            "join_others": phase.join_others if phase.join > 1 else None,
        }

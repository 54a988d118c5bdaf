"""The nodes that take one shard's candidates or recordings to their scores."""

from collections.abc import Collection
from functools import cached_property

from preftts.hashing import seed_for
from preftts.models.settings import CODEC_RATE
from preftts.pipeline.config import TRAINED_RECOGNISERS, Study
from preftts.pipeline.foundation import Foundation, Inputs
from preftts.pipeline.nodes import Node
from preftts.pipeline.shards import Shard, Shards, shards_of
from preftts.scoring.registry import (
    QUALITY_SCORERS,
    RECOGNISERS,
    SPEAKER_ENCODERS,
    quality_scorers_for,
)
from preftts.text.error_rates import Rule

REGISTRIES = {"transcribe": RECOGNISERS, "embed": SPEAKER_ENCODERS, "assess": QUALITY_SCORERS}


class Measurements:
    def __init__(self, foundation: Foundation, study: Study, shards: Shards) -> None:
        self.foundation = foundation
        self.study = study
        self.shards = shards

    def score(
        self,
        shard: Shard,
        source: Node,
        metrics: Collection[str],
        recogniser: str,
        tag_recogniser: str | None = None,
        rule: Rule = "standard",
    ) -> Node:
        """Scores of the candidates in `source`, or of the recordings if that is what it holds."""
        scoring, prompts = self.study.scoring, {"prompts": [shard.prompts]}
        if source.stage == "ingest":
            audio, candidates = source, []
        else:
            audio, candidates = self.foundation.decode(shard, source), [source]

        def transcribe(name: str) -> list[Node]:
            return [self._scorer("transcribe", name, audio, prompts)]

        def embed(clips: Node) -> list[Node]:
            return [self._scorer("embed", scoring.speaker, clips, {})]

        def pitch(clips: Node) -> list[Node]:
            tracker = "harvest" if scoring.pitch == "harvest" else "autocorrelation"
            params: dict[str, object] = {"tracker": tracker}
            if tracker == "harvest" and self.foundation.output_rate != CODEC_RATE:
                params["rate"] = self.foundation.output_rate
            return [Node("pitch", clips.label, params, {"audio": [clips]})]

        def profile(clips: Node) -> list[Node]:
            return [Node("profile", clips.label, {}, {"audio": [clips]})]

        inputs = prompts | {
            "candidates": candidates,
            "transcripts": transcribe(recogniser),
            "profiles": profile(audio),
            "reference_profiles": profile(shard.references),
            "voice_profiles": profile(shard.voices),
        }
        if tag_recogniser:
            inputs["tagged"] = transcribe(tag_recogniser)
        if "sim" in metrics:
            inputs |= {"embeddings": embed(audio), "voices": embed(shard.voices)}
        if "f0_rmse" in metrics:
            inputs |= {"contours": pitch(audio), "references": pitch(shard.references)}
        if scorers := quality_scorers_for(metrics, scoring.quality):
            inputs["ratings"] = [self._scorer("assess", name, audio, {}) for name in scorers]
        params = {"tags": self.study.spelling.part("corpus", "recogniser"), "rule": rule}
        return Node("score", source.label, params, inputs)

    def _scorer(self, stage: str, scorer: str, audio: Node, inputs: Inputs) -> Node:
        inputs = inputs | {"audio": [audio]}
        if stage == "transcribe" and scorer in TRAINED_RECOGNISERS:
            inputs["model"] = [self._recognisers[scorer]]
            return Node(stage, audio.label, {"scorer": "trained"}, inputs)
        identity, pinned = self.foundation.weights.identify(scorer, REGISTRIES[stage])
        params = {"scorer": identity}
        if stage != "assess" and (precision := self.study.scoring.precision) != "float32":
            params["precision"] = precision
        return Node(stage, audio.label, params, inputs, local={"scorer": pinned})

    @cached_property
    def _recognisers(self) -> dict[str, Node]:
        nodes, seed = {}, self.foundation.config.seed
        for name in TRAINED_RECOGNISERS:
            if (settings := self.study.trained(name)) is None:
                continue
            params = {key: value for key, value in settings if key != "splits"}
            params["seed"] = seed if name == "trained" else seed_for(seed, name)
            if self.study.uses_tags:
                params["tags"] = self.study.spelling.part("corpus")
            shards = shards_of(self.shards, *settings.splits)
            inputs = {
                "codec": [self.foundation.codec],
                "audio": [shard.recordings for shard in shards],
                "prompts": [shard.prompts for shard in shards],
                "codes": [self.foundation.encode(shard.recordings) for shard in shards],
            }
            nodes[name] = Node("recogniser", name, params, inputs)
        return nodes

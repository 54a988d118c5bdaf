"""The nodes that take one shard to its scores, with only the measurements that its metrics need."""

from collections.abc import Collection
from functools import cached_property

from preftts.common.hashing import seed_for
from preftts.common.registry import Pinned
from preftts.from_scratch.shapes import CODEC_RATE
from preftts.pipeline.config.sections import TRAINED_RECOGNISERS
from preftts.pipeline.config.study import Study
from preftts.pipeline.graph.shards import Shard, Shards, shards_of
from preftts.pipeline.graph.starting_model import StartingModel
from preftts.pipeline.stage import AudioNode, CodesNode, ValuesNode
from preftts.pipeline.stages.bases.measured import MeasuredFields
from preftts.pipeline.stages.measuring.custom_metric import CustomMetric
from preftts.pipeline.stages.measuring.embed import Embed
from preftts.pipeline.stages.measuring.find_faults import FindFaults
from preftts.pipeline.stages.measuring.pitch import Pitch
from preftts.pipeline.stages.measuring.predict_mos import PredictMos
from preftts.pipeline.stages.measuring.profile import Profile
from preftts.pipeline.stages.measuring.score import Score
from preftts.pipeline.stages.measuring.transcribe import Transcribe
from preftts.pipeline.stages.models.recogniser import TrainRecogniser
from preftts.pipeline.stages.preferences.train_online import ScorerFields
from preftts.pipeline.store.migrations import under_former_id
from preftts.preference.rule import PairRule, needs_voicing
from preftts.scoring.clip import Measurement
from preftts.scoring.metrics.metric import Metric
from preftts.scoring.metrics.registry import (
    METRIC_PLUGINS,
    computable,
    needs_of,
    quality_scorers_for,
)
from preftts.scoring.registry import QUALITY_SCORERS, RECOGNISERS, SPEAKER_ENCODERS
from preftts.text.error_rates import Rule


class ScoreNodes:
    def __init__(self, starting: StartingModel, study: Study, shards: Shards) -> None:
        self.starting, self.study, self.shards = starting, study, shards
        self.scoring = study.scoring

    def score(
        self,
        shard: Shard,
        codes: CodesNode | None,
        metrics: Collection[Metric],
        recogniser: str,
        tag_recogniser: str | None = None,
        rule: Rule = "standard",
        is_reward: bool = False,
    ) -> Score:
        """Scores of the candidates in `codes`, or without them of the shard's recordings."""
        audio = self.audio(shard, codes)
        candidates, tags = (
            [codes] if codes else [],
            self.study.spelling.part("corpus", "recogniser"),
        )

        def measured(needs: Collection[Measurement]) -> MeasuredFields:
            nodes = MeasuredFields()
            if "transcript" in needs:
                nodes["transcripts"] = self._transcribe(recogniser, audio, shard)
                if tag_recogniser:
                    nodes["tagged"] = self._transcribe(tag_recogniser, audio, shard)
            if "embedding" in needs:
                nodes |= {"embeddings": self._embed(audio), "voices": self._embed(shard.voices)}
            if "contour" in needs:
                nodes |= {
                    "contours": self._pitch(audio),
                    "references": self._pitch(shard.references),
                }
            return nodes

        scorers = quality_scorers_for(metrics, self.scoring.quality)
        ratings: list[ValuesNode] = [self._predict_mos(name, audio) for name in scorers]
        ratings += [
            CustomMetric(
                label=audio.label,
                metric=METRIC_PLUGINS.pinned(metric.source),
                audio=audio,
                voice_audio=shard.voices,
                prompts=shard.prompts,
                candidates=candidates,
                tags=tags,
                **measured(metric.needs),
            )
            for metric in sorted(metrics, key=lambda metric: metric.name)
            if metric.source
        ]
        inspections = FindFaults(
            label=audio.label,
            prompts=shard.prompts,
            candidates=candidates,
            profiles=_profile(audio),
            reference_profiles=_profile(shard.references),
            voice_profiles=_profile(shard.voices),
            tags=self.study.spelling.part("corpus"),
        )
        return Score(
            label=audio.label,
            prompts=shard.prompts,
            candidates=candidates,
            inspections=inspections,
            ratings=ratings or None,
            tags=tags,
            rule=rule,
            needs_voicing=is_reward and needs_voicing(metrics),
            **measured(needs_of(metrics)),
        )

    def online(self, rule: PairRule, recogniser: str) -> ScorerFields:
        """The scorers that a rule's rewards need, for a stage that runs them itself."""
        metrics, scoring, identify = (
            computable(rule.measures),
            self.scoring,
            self.starting.weights.identify,
        )
        needs = needs_of(metrics)
        trained = self._recognisers.get(recogniser) if "transcript" in needs else None
        is_released = "transcript" in needs and not trained
        return {
            "own_metrics": [METRIC_PLUGINS.pinned(m.source) for m in metrics if m.source],
            "recogniser": identify(recogniser, RECOGNISERS) if is_released else None,
            "recogniser_model": trained,
            "speaker": identify(scoring.speaker, SPEAKER_ENCODERS)
            if "embedding" in needs
            else None,
            "quality": [
                identify(name, QUALITY_SCORERS)
                for name in quality_scorers_for(metrics, scoring.quality)
            ],
            "pitch": scoring.pitch if "contour" in needs else None,
            "scoring_precision": scoring.precision,
            "tags": self.study.spelling.part("corpus", "recogniser"),
            "needs_voicing": needs_voicing(metrics),
        }

    def audio(self, shard: Shard, codes: CodesNode | None) -> AudioNode:
        return self.starting.decode(shard, codes) if codes else shard.recordings

    def _transcribe(self, name: str, audio: AudioNode, shard: Shard) -> Transcribe:
        label, prompts = audio.label, shard.prompts
        if model := self._recognisers.get(name):
            scorer = Pinned("trained", name)
            return Transcribe(label=label, audio=audio, prompts=prompts, scorer=scorer, model=model)
        scorer, precision = (
            self.starting.weights.identify(name, RECOGNISERS),
            self.scoring.precision,
        )
        node = Transcribe(
            label=label, audio=audio, prompts=prompts, scorer=scorer, precision=precision
        )
        return under_former_id(node, self.starting.lineage, name if name != scorer.name else "")

    def _embed(self, audio: AudioNode) -> Embed:
        scorer = self.starting.weights.identify(self.scoring.speaker, SPEAKER_ENCODERS)
        return Embed(
            label=audio.label, audio=audio, scorer=scorer, precision=self.scoring.precision
        )

    def _pitch(self, audio: AudioNode) -> Pitch:
        if self.scoring.pitch != "harvest":
            return Pitch(label=audio.label, audio=audio, tracker="autocorrelation", rate=None)
        rate = None if self.starting.output_rate == CODEC_RATE else self.starting.output_rate
        return Pitch(label=audio.label, audio=audio, tracker="harvest", rate=rate)

    def _predict_mos(self, name: str, audio: AudioNode) -> PredictMos:
        scorer = self.starting.weights.identify(name, QUALITY_SCORERS)
        node = PredictMos(label=audio.label, audio=audio, scorer=scorer)
        return under_former_id(node, self.starting.lineage)

    @cached_property
    def _recognisers(self) -> dict[str, TrainRecogniser]:
        seed, study = self.starting.config.seed, self.study
        return {
            name: TrainRecogniser(
                label=name,
                codec=self.starting.codec,
                audio=[shard.recordings for shard in shards],
                prompts=[shard.prompts for shard in shards],
                codes=[self.starting.encode(shard.recordings) for shard in shards],
                max_clips=settings.max_clips,
                shape=settings.shape,
                schedule=settings.schedule,
                seed=seed if name == "trained" else seed_for(seed, name),
                tags=study.spelling.part("corpus") if study.uses_tags else None,
            )
            for name in TRAINED_RECOGNISERS
            if (settings := study.trained(name))
            for shards in [shards_of(self.shards, *settings.splits)]
        }


def _profile(audio: AudioNode) -> Profile:
    return Profile(label=audio.label, audio=audio)

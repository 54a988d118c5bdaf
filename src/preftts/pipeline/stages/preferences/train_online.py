from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, TypedDict

from preftts.common.errors import InputError
from preftts.common.registry import Pinned
from preftts.data.audio import Waveform
from preftts.pipeline.job import Job
from preftts.pipeline.stage import AudioNode, Local, PromptsNode, Resources, WeightsNode, stage
from preftts.pipeline.stages.bases.arm import TrainsArm
from preftts.pipeline.store import formats
from preftts.preference.rule import PairRule
from preftts.sampling.settings import SAMPLERS, Sampling
from preftts.scoring.metrics.built_in import GUARDS
from preftts.scoring.metrics.registry import computable
from preftts.scoring.options import ScoreOptions
from preftts.scoring.registry import PitchTracker
from preftts.text.error_rates import Counting
from preftts.text.tags import Tags, TagSettings
from preftts.training.settings import Precision

if TYPE_CHECKING:
    from preftts.preference.rollouts import RolloutRewards


@stage("train_online", version=1, resources=Resources(jobs_per_gpu=1, trains="lm"))
class TrainOnline(TrainsArm):
    """Train one arm on its own rollouts. No candidate is stored. Unneeded scorers are None."""

    prompts: Sequence[PromptsNode]  # as the model is given them
    texts: Sequence[PromptsNode]  # as they are scored
    voices: Sequence[AudioNode]
    references: Sequence[AudioNode]
    codec: WeightsNode
    sampling: Sampling
    sampler: Pinned
    rule: Local[PairRule]  # it names files, so the id has `ranking` and `rewards` for it
    ranking: dict[str, object]
    rewards: list[tuple[str, int, float]]  # each axis with its sign and its weight
    own_metrics: list[Pinned]
    recogniser: Pinned | None
    recogniser_model: WeightsNode | None  # if the workflow trains it
    speaker: Pinned | None
    quality: list[Pinned]
    pitch: PitchTracker | None
    scoring_precision: Precision
    tags: TagSettings
    needs_voicing: bool

    def run(self, job: Job) -> None:
        from preftts.training.online import Environment, train_online

        if not (prompts := list(formats.read_prompts(self.prompts).values())):
            raise InputError("no prompt is left for this arm to sample")
        model, sampler = self.load_model(job), SAMPLERS.get(self.sampler.loadable)
        batch, reward = job.compute.sampling_batch, self._reward(job)
        environment = Environment(prompts, sampler, self.sampling, batch, reward)
        self.train(job, model, len(prompts), partial(train_online, model, environment))

    def _reward(self, job: Job) -> RolloutRewards:
        from preftts.preference.rollouts import RolloutRewards
        from preftts.scoring.scorers import Scorers

        own, trained = [metric.loadable for metric in self.own_metrics], self.recogniser_model
        released = self.recogniser.loadable if self.recogniser else None
        options = ScoreOptions(
            computable([*self.rule.measures, *own, *GUARDS]),
            Counting(Tags(**self.tags), w_nv=self.rule.w_nv),
            f"trained:{trained.folder}" if trained else released,
            speaker=self.speaker.loadable if self.speaker else ScoreOptions.speaker,
            quality=[scorer.loadable for scorer in self.quality],
            pitch=self.pitch or ScoreOptions.pitch,
            device=job.device,
            precision=self.scoring_precision,
            needs_voicing=self.needs_voicing,
        )
        return RolloutRewards(
            job.backends.load_codec(self.codec.folder, job.device),
            Scorers(options),
            formats.read_prompts(self.texts),
            self._references(),
            self.rule,
            {axis: weight for axis, _, weight in self.rewards},
        )

    def _references(self) -> Callable[[str], tuple[Waveform | None, Waveform | None]]:
        """They are read when a batch needs them, since a corpus need not fit in memory."""
        voices, references = (
            {name: node.folder for node in nodes for name, _ in formats.clip_ids(node.folder)}
            for nodes in (self.voices, self.references)
        )
        read = lru_cache(maxsize=1)(formats.read_clip)

        def of_prompt(name: str) -> tuple[Waveform | None, Waveform | None]:
            voice, reference = voices.get(name), references.get(name)
            return read(voice, name) if voice else None, read(
                reference, name
            ) if reference else None

        return of_prompt


class ScorerFields(TypedDict):
    own_metrics: list[Pinned]
    recogniser: Pinned | None
    recogniser_model: WeightsNode | None
    speaker: Pinned | None
    quality: list[Pinned]
    pitch: PitchTracker | None
    scoring_precision: Precision
    tags: TagSettings
    needs_voicing: bool

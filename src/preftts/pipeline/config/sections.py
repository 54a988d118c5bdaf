"""The sections of `params.yaml`. An unknown key is an error."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from preftts.common.errors import InputError
from preftts.data.records import Split
from preftts.evaluation.tables.papers import PAPER_TABLES
from preftts.from_scratch.corpus.sentences import MAX_SENTENCES
from preftts.from_scratch.corpus.tagging import SoundTag
from preftts.from_scratch.shapes import ConvShape, LlamaShape
from preftts.models.registry import CODECS, MODELS
from preftts.preference.rule import PairRule
from preftts.sampling.settings import MAX_CANDIDATES, SAMPLERS, Sampling
from preftts.scoring.metrics.metric import BUILT_IN
from preftts.scoring.metrics.registry import computable, find_metric
from preftts.scoring.registry import (
    QUALITY_SCORERS,
    RECOGNISERS,
    SPEAKER_ENCODERS,
    PitchTracker,
    check_scorer,
)
from preftts.text.error_rates import Rule
from preftts.training.settings import (
    BATCH_TOKENS,
    OBJECTIVES,
    Lora,
    Precision,
    PreferenceLoss,
    Schedule,
    with_usual_settings,
)
from preftts.training.trackers import Tracker

MAX_SEEDS = 100
TRAINED_RECOGNISERS = {"trained": "recogniser", "trained_judge": "judge_recogniser"}
# Names become file names and Snakemake rules.
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,63}$")]
PiperVoice = Annotated[str, Field(pattern=r"^[a-z]+_[A-Z]+-\w+-\w+$")]


def _passing[Value](check: Callable[[Value], object], value: Value) -> Value:
    try:
        check(value)
    except InputError as error:
        raise ValueError(str(error)) from error
    return value


def _checked[Value](check: Callable[[Value], object]) -> AfterValidator:
    return AfterValidator(lambda value: _passing(check, value))


def _check_metrics(names: list[str]) -> None:
    """A job finds a user's metric by what params.yaml says, so a bare name would not do."""
    for metric in computable(names):
        if not (metric.source or metric.mos_scorer or metric.name in BUILT_IN):
            raise InputError(
                f"write the metric {metric.name} with its file, as FILE.py:{metric.name}"
            )


RecogniserName = Annotated[
    str, _checked(lambda name: name in TRAINED_RECOGNISERS or check_scorer(name, RECOGNISERS))
]
SpeakerEncoderName = Annotated[str, _checked(lambda name: check_scorer(name, SPEAKER_ENCODERS))]
MetricName = Annotated[str, _checked(lambda name: _check_metrics([name]))]
TrainingSplits = Annotated[list[Literal["train", "preference"]], Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class DemoConfig(Section):
    voices: list[PiperVoice] = Field(min_length=1)
    sentences: dict[Split, Annotated[int, Field(ge=0, le=MAX_SENTENCES)]]
    tags: dict[SoundTag, PositiveFloat] = {}


class DataConfig(Section):
    manifest: Path | None = None
    shares: dict[Split, NonNegativeFloat] = {
        "train": 0.6,
        "preference": 0.25,
        "dev": 0.05,
        "test": 0.1,
    }
    demo: DemoConfig | None = None
    shard_size: PositiveInt = 250
    share_recordings: bool = False

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if self.manifest is None and self.demo is None:
            raise ValueError("give a manifest, or a demo section to generate one")
        if not any(self.shares.values()):
            raise ValueError("shares cannot all be 0")
        return self


class CodecConfig(Section):
    load: Annotated[str, _checked(CODECS.parse)] | None = None
    options: dict[str, Any] = {}
    codes: int = Field(default=1024, ge=2)
    max_clips: PositiveInt = 800
    refiner: ConvShape = ConvShape()
    schedule: Schedule | None = None


class RecogniserConfig(Section):
    splits: TrainingSplits = ["train"]
    max_clips: PositiveInt = 2000
    shape: ConvShape = ConvShape()
    schedule: Schedule


class PhaseConfig(Section):
    splits: TrainingSplits = ["train"]
    code_noise: float = Field(0.0, ge=0, lt=1)
    join: int = Field(1, ge=1, le=100)  # an example is up to so many recordings in a row
    join_others: float = Field(0.0, ge=0, le=1)  # the share of them drawn from any speaker
    schedule: Schedule
    lora: Lora | None = None


class BaseConfig(PhaseConfig):
    sft_schedule: Schedule | None = None


class ModelConfig(Section):
    load: Annotated[str, _checked(MODELS.parse)] | None = None
    options: dict[str, Any] = {}
    voice_prompts: bool | None = None
    voice_pool: Path | None = None
    precision: Precision = "float32"
    sampler: Annotated[str, _checked(SAMPLERS.parse)] = "batched"
    shape: LlamaShape = LlamaShape()
    shifts: int = Field(4, ge=1, le=4)
    pretrain: PhaseConfig | None = None
    sft: PhaseConfig | None = None

    @property
    def takes_voices(self) -> bool:
        return (
            bool(self.load or self.voice_pool) if self.voice_prompts is None else self.voice_prompts
        )

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.load) == bool(self.pretrain):
            raise ValueError("give either `load`, for a released model, or `pretrain`")
        if self.pretrain and self.pretrain.lora:
            raise ValueError("pretraining takes no lora")
        return self


class ScoringConfig(Section):
    reward: RecogniserName = "trained"
    judge: RecogniserName
    tag_judge: RecogniserName | None = None
    speaker: SpeakerEncoderName = "resemblyzer"
    pitch: PitchTracker = "harvest"
    precision: Precision = "float32"
    quality: list[Annotated[str, _checked(QUALITY_SCORERS.parse)]] = []


class EvaluationConfig(Section):
    split: Literal["dev", "test"] = "test"
    sampling: Sampling = Sampling()
    choice_shards: PositiveInt = 2  # of the dev split, on which checkpoints are chosen
    guards: list[MetricName] = []  # watched in every table and at export, beside the built-in ones


class ArmConfig(Section):
    start: Name | None = None  # an arm to sample from and continue, as a further round
    shards: PositiveInt | None = None  # of the preference split; each round takes the next ones
    focus: float | None = Field(None, gt=0, le=1)  # the share of the last round's prompts to keep
    candidates: int | None = Field(None, ge=2, le=MAX_CANDIDATES)  # of each prompt
    preferences: Path | None = None  # groups, pairs or labels that were made elsewhere
    rewards: dict[str, NonNegativeFloat] | None = None  # by metric, for an online objective
    seeds: int = Field(1, ge=1, le=MAX_SEEDS)
    reward: RecogniserName | None = None
    pairs: PairRule = PairRule()
    min_sets: PositiveInt = 1
    loss: Annotated[PreferenceLoss, _checked(lambda loss: OBJECTIVES.parse(loss.objective))] = (
        PreferenceLoss()
    )
    schedule: Schedule
    lora: Lora | None = None
    checkpoints: list[PositiveInt] = []
    reported: PositiveInt | None = None  # the step or epoch that stands for the arm in tables

    @property
    def has_pool(self) -> bool:
        """Whether it learns from candidates that are sampled and scored before it trains."""
        return not (self.preferences or self.loss.is_online)

    @property
    def measures(self) -> list[str]:
        """The metrics that the workflow computes for it."""
        return [] if self.preferences else self.pairs.measures

    @property
    def goals(self) -> list[str]:
        return [] if self.preferences else self.pairs.goals

    @property
    def hears_tags(self) -> bool:
        return not self.preferences and self.pairs.hears_tags

    @property
    def reward_weights(self) -> dict[str, float]:
        """By axis."""
        weights = self.rewards.values() if self.rewards else [1.0] * len(self.pairs.axes)
        return dict(zip(self.pairs.axes, weights, strict=True))

    @property
    def saved_steps(self) -> list[int]:
        return sorted({*self.checkpoints, self.schedule.steps} - {0})

    @property
    def saved(self) -> list[int]:
        """The checkpoints, in the schedule's unit."""
        return self.saved_steps or list(range(1, self.schedule.epochs + 1))

    @model_validator(mode="before")
    @classmethod
    def _fill_from_the_objective(cls, raw: Any) -> Any:
        """An online arm's rewards are the axes of its rule, which no CER gate goes with."""
        if not (isinstance(raw, dict) and isinstance(raw.get("loss"), dict)):
            return raw
        raw = raw | {"loss": with_usual_settings(raw["loss"])}
        pairs, rewards = raw.get("pairs", {}), raw.get("rewards")
        if raw["loss"].get("takes") != "advantages" or not isinstance(pairs, dict):
            return raw
        axes = {"metrics": list(rewards)} if isinstance(rewards, dict) else {}
        return raw | {"pairs": pairs | axes | {"strategy": "combined"}}

    @field_validator("pairs")
    @classmethod
    def _can_be_scored(cls, rule: PairRule, info: ValidationInfo) -> PairRule:
        """A file's rows may be ranked by any of their fields."""
        if not info.data.get("preferences"):
            _passing(_check_metrics, rule.measures)
        return rule

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.rewards is not None and not self.loss.is_online:
            raise ValueError("rewards are for an online objective: add loss: {objective: grpo}")
        if self.rewards and not any(self.rewards.values()):
            raise ValueError("rewards cannot all be 0")
        if self.preferences and self.loss.is_online:
            raise ValueError("an online objective samples for itself, and takes no preferences")
        if self.preferences and (self.shards or self.focus or self.candidates):
            raise ValueError("preferences exclude shards, focus and candidates")
        if self.focus and (self.shards or not self.start):
            raise ValueError("focus picks among the prompts of `start`: name one, and no shards")
        return self

    @model_validator(mode="after")
    def _checkpoints_are_reached(self) -> Self:
        if self.checkpoints and self.schedule.epochs:
            raise ValueError("checkpoints are steps; a schedule in epochs keeps every epoch")
        if self.saved[-1] > self.schedule.length[1]:
            raise ValueError(f"checkpoint {self.saved[-1]} is past the schedule's last step")
        if self.reported not in (None, *self.saved):
            raise ValueError(f"reported must be one of the checkpoints, {self.saved}")
        return self


class TableConfig(Section):
    arms: list[Name] = Field(min_length=1)
    metrics: list[MetricName] = Field(min_length=1)
    split: Literal["dev", "test"] | None = None
    prompts: Literal["all", "single_tag", "multi_tag"] = "all"
    shards: dict[
        MetricName, PositiveInt
    ] = {}  # metrics that are measured on the first shards alone
    rule: Rule = "standard"
    by_step: bool = False
    scatter: tuple[MetricName, MetricName] | None = None
    sweeps: dict[str, Annotated[dict[Name, float], Field(min_length=2)]] = {}  # each arm's value
    paper: str | None = None
    contrasts: list[tuple[Name, Name]] = []  # each an arm, and the one that it is tested against
    cost: bool = False

    @property
    def counts_tags(self) -> bool:
        return any(find_metric(name).needs_tags for name in self.metrics)

    def metrics_on(self, shard: int) -> list[str]:
        return [metric for metric in self.metrics if shard < self.shards.get(metric, shard + 1)]

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if self.paper is not None and self.paper not in PAPER_TABLES:
            raise ValueError(f"paper must be one of {', '.join(PAPER_TABLES)}")
        if any(len(set(names)) < len(names) for names in (self.arms, self.metrics)):
            raise ValueError("lists an arm or a metric twice")
        if self.scatter and (self.by_step or not set(self.scatter) <= set(self.metrics)):
            raise ValueError("scatter takes two of the table's metrics, and excludes by_step")
        compared = [{*pair} & {*self.arms} for pair in self.contrasts]
        if compared and (self.by_step or any(len(pair) < 2 for pair in compared)):
            raise ValueError("a contrast takes two of the table's arms, and excludes by_step")
        swept = {arm for values in self.sweeps.values() for arm in values}
        if swept and (self.by_step or self.scatter or not swept <= set(self.arms)):
            raise ValueError("sweeps take the table's arms, and exclude by_step and scatter")
        return self


class WorkerConfig(Section):
    python: str
    checkout: str


class ComputeConfig(Section):
    """Settings that change speed but no artifact's id."""

    device: str = "auto"
    sampling_batch: PositiveInt = 256
    scoring_batch: PositiveInt = 32
    resume_seconds: NonNegativeFloat = 60.0
    batch_tokens: PositiveInt | None = BATCH_TOKENS
    gradient_checkpointing: bool = False
    worker: WorkerConfig | None = None
    training_processes: PositiveInt = 1
    jobs_per_gpu: dict[str, Annotated[int, Field(ge=1, le=100)]] = {}  # by stage
    log_with: list[Tracker] = []
    log_project: str = Field(default="preftts", pattern=r"^[\w .-]+$")

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if self.training_processes > 1 and self.device not in ("auto", "cpu", "cuda"):
            raise ValueError("training_processes needs the device auto, cpu or cuda")
        return self

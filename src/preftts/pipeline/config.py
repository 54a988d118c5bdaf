"""The typed contents of `params.yaml`. An unknown key is an error."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from preftts.data.records import Split
from preftts.demo.sentences import MAX_SENTENCES
from preftts.demo.tagging import SoundTag
from preftts.errors import InputError
from preftts.evaluation.papers import PAPER_TABLES
from preftts.models.registry import CODECS, MODELS, USUAL_CODECS
from preftts.models.settings import ConvShape, LlamaShape
from preftts.pipeline.catalogue import STAGES
from preftts.preference.records import PairRule
from preftts.sampling.settings import Sampling
from preftts.scoring.registry import (
    QUALITY_SCORERS,
    RECOGNISERS,
    SPEAKER_ENCODERS,
    PitchTracker,
    check_metric,
    check_scorer,
    quality_scorers_for,
)
from preftts.text.error_rates import TAG_RATES, Rule
from preftts.text.tags import DEFAULT_TAGS, Tags
from preftts.training.settings import Lora, Precision, PreferenceLoss, Schedule

BUILT_IN_ROWS = ("sft", "pretrained", "resynthesis", "recordings")
NOTE_TARGETS = ("preflight", "pilot", "checkpoints")  # each writes results/TARGET.md
RESERVED_TARGETS = ("all", "share", "report", "done", "compare_sets", *NOTE_TARGETS, *STAGES)
TRAINED_RECOGNISERS = {"trained": "recogniser", "trained_judge": "judge_recogniser"}
INHERITED_WHOLE = ("data", "arm_defaults")
INHERITED_BY_KEY = ("tags", "recogniser", "judge_recogniser", "scoring", "candidates", "evaluation")

# Names become file names and Snakemake rules.
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,63}$")]
PiperVoice = Annotated[str, Field(pattern=r"^[a-z]+_[A-Z]+-\w+-\w+$")]


def _checked(check: Callable[[str], object]) -> AfterValidator:
    def validate(name: str) -> str:
        try:
            check(name)
        except InputError as error:
            raise ValueError(str(error)) from error
        return name

    return AfterValidator(validate)


RecogniserName = Annotated[
    str, _checked(lambda name: name in TRAINED_RECOGNISERS or check_scorer(name, RECOGNISERS))
]
SpeakerEncoderName = Annotated[str, _checked(lambda name: check_scorer(name, SPEAKER_ENCODERS))]
Metric = Annotated[str, _checked(check_metric)]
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


class ArmConfig(Section):
    start: Name | None = None  # an arm to sample from and continue, as a further round
    shards: PositiveInt | None = None  # of the preference split; each round takes the next ones
    candidates: int | None = Field(None, ge=2)  # the first so many of each prompt's
    reward: RecogniserName | None = None
    pairs: PairRule = PairRule()
    min_sets: PositiveInt = 1
    loss: PreferenceLoss = PreferenceLoss()
    schedule: Schedule
    lora: Lora | None = None
    checkpoints: list[PositiveInt] = []
    reported: PositiveInt | None = None  # the step or epoch that stands for the arm in tables

    @property
    def saved_steps(self) -> list[int]:
        return sorted({*self.checkpoints, self.schedule.steps} - {0})

    @property
    def saved(self) -> list[int]:
        """The checkpoints, in the schedule's unit."""
        return self.saved_steps or list(range(1, self.schedule.epochs + 1))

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
    metrics: list[Metric] = Field(min_length=1)
    split: Literal["dev", "test"] | None = None
    prompts: Literal["all", "single_tag", "multi_tag"] = "all"
    shards: dict[Metric, PositiveInt] = {}  # metrics that are measured on the first shards alone
    rule: Rule = "standard"
    by_step: bool = False
    scatter: tuple[Metric, Metric] | None = None
    sweeps: dict[str, Annotated[dict[Name, float], Field(min_length=2)]] = {}  # each arm's value
    paper: str | None = None

    @property
    def counts_tags(self) -> bool:
        return not set(TAG_RATES).isdisjoint(self.metrics)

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
    batch_tokens: PositiveInt | None = 8192
    gradient_checkpointing: bool = False
    worker: WorkerConfig | None = None
    training_processes: PositiveInt = 1
    jobs_per_gpu: dict[str, Annotated[int, Field(ge=1, le=100)]] = {}  # by stage

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if self.training_processes > 1 and self.device not in ("auto", "cpu", "cuda"):
            raise ValueError("training_processes needs the device auto, cpu or cuda")
        on_gpus = [name for name, stage in STAGES.items() if stage.jobs_per_gpu]
        if not set(self.jobs_per_gpu) <= set(on_gpus):
            raise ValueError(f"jobs_per_gpu takes the stages {', '.join(on_gpus)}")
        return self


class Study(Section):
    """Arms that share their data, starting model, candidates and scorers."""

    data: DataConfig
    tags: Tags | None = None
    base: BaseConfig | None = None
    preference_hours: PositiveFloat | None = None
    recogniser: RecogniserConfig | None = None
    judge_recogniser: RecogniserConfig | None = None
    scoring: ScoringConfig
    candidates: Sampling
    evaluation: EvaluationConfig = EvaluationConfig()
    arm_defaults: ArmConfig
    arms: dict[Name, ArmConfig]
    tables: dict[Name, TableConfig]

    @property
    def spelling(self) -> Tags:
        return self.tags or DEFAULT_TAGS

    @property
    def rewards_tags(self) -> bool:
        return any(arm.pairs.hears_tags for arm in self.arms.values())

    @property
    def judges_tags(self) -> bool:
        return any(table.counts_tags for table in self.tables.values())

    @property
    def uses_tags(self) -> bool:
        return bool(self.tags or self.rewards_tags or self.judges_tags)

    @property
    def model_rows(self) -> list[str]:
        """The rows of a table that a model speaks."""
        return [*(["base"] if self.base else []), "sft", "pretrained", *self.arms]

    def split_of(self, table: TableConfig) -> str:
        return table.split or self.evaluation.split

    @property
    def quality_scorers(self) -> list[str]:
        metrics = [metric for table in self.tables.values() for metric in table.metrics]
        metrics += [metric for arm in self.arms.values() for metric in arm.pairs.measures]
        return quality_scorers_for(metrics, self.scoring.quality)

    def trained(self, scorer: str) -> RecogniserConfig | None:
        """The settings of a recogniser that the workflow trains; None for any other."""
        section = TRAINED_RECOGNISERS.get(scorer)
        return getattr(self, section) if section else None

    @model_validator(mode="before")
    @classmethod
    def _fill_arms(cls, raw: Any) -> Any:
        if not (isinstance(raw, dict) and isinstance(raw.get("arms"), dict)):
            return raw
        defaults = raw.get("arm_defaults")
        arms = {name: merged(defaults, arm or {}) for name, arm in raw["arms"].items()}
        return raw | {"arms": arms}

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        built_in = (*BUILT_IN_ROWS, *(["base"] if self.base else []))
        problems = [f"arms.{name}: a built-in row" for name in self.arms if name in built_in]
        if self.candidates.candidates < 2:
            problems.append("candidates.candidates: a pair needs at least 2")
        for number, (name, arm) in enumerate(self.arms.items()):
            if arm.start and arm.start not in list(self.arms)[:number]:
                problems.append(f"arms.{name}.start: no arm above it is called {arm.start!r}")
            if (arm.candidates or 0) > self.candidates.candidates:
                problems.append(f"arms.{name}.candidates: more than candidates.candidates")
        scoring = self.scoring
        used = {scoring.reward, scoring.judge, scoring.tag_judge}
        used |= {arm.reward for arm in self.arms.values()}
        problems += [
            f"{section}: needed by a scorer that is set to `{scorer}`"
            for scorer, section in TRAINED_RECOGNISERS.items()
            if scorer in used and not self.trained(scorer)
        ]
        for name, table in self.tables.items():
            if name in RESERVED_TARGETS:
                problems.append(f"tables.{name}: the name of another target")
            problems += [
                f"tables.{name}.arms: no arm is called {arm!r}"
                for arm in table.arms
                if arm not in (*self.arms, *built_in)
            ]
        try:
            _ = self.quality_scorers
        except InputError as error:
            problems.append(f"scoring.quality: {error}")
        if problems:
            raise ValueError("; ".join(problems))
        return self


class Config(Study):
    """The first study, with the codec and model that every further one starts from."""

    seed: NonNegativeInt = Field(0, lt=2**32)
    codec: CodecConfig = CodecConfig()
    model: ModelConfig
    compute: ComputeConfig = ComputeConfig()
    studies: dict[Name, Study] = {}

    @property
    def all_studies(self) -> list[Study]:
        return [self, *self.studies.values()]

    @property
    def codec_name(self) -> str | None:
        """None if the workflow trains the codec."""
        kind, _, source = (self.model.load or "").partition(":")
        return self.codec.load or USUAL_CODECS.get(kind, "").replace("{source}", source) or None

    @model_validator(mode="after")
    def _has_one_codec(self) -> Self:
        if self.model.load and (self.codec.schedule or not self.codec_name):
            raise ValueError("codec: a released model needs its own codec: give `load` alone")
        if bool(self.codec_name) == bool(self.codec.schedule):
            raise ValueError("codec: give either `load`, or a `schedule` to train one")
        if (self.codec_name or "").startswith("cosyvoice:") and not self.model.takes_voices:
            raise ValueError("model.voice_prompts: CosyVoice renders no audio without one")
        return self

    @model_validator(mode="before")
    @classmethod
    def _fill_studies(cls, raw: Any) -> Any:
        if not isinstance(raw.get("studies"), dict):
            return raw
        whole = {key: raw[key] for key in INHERITED_WHOLE if key in raw}
        by_key = {key: raw[key] for key in INHERITED_BY_KEY if key in raw}
        studies = {
            name: whole | merged(by_key, study) if isinstance(study, dict) else study
            for name, study in raw["studies"].items()
            if study is not None
        }
        return raw | {"studies": studies}

    @model_validator(mode="after")
    def _targets_are_unique(self) -> Self:
        names = [name for study in self.all_studies for name in study.tables]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two studies have a table called {repeated[0]}")
        return self


def merged(base: Any, override: Any) -> Any:
    """Mappings merge key by key; any other value replaces what was there."""
    if not (isinstance(base, Mapping) and isinstance(override, Mapping)):
        return override
    return {**base, **{key: merged(base.get(key), value) for key, value in override.items()}}

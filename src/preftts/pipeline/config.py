"""The typed contents of `params.yaml`. An unknown key is an error."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    model_validator,
)
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from preftts.data.records import Split
from preftts.demo.sentences import MAX_SENTENCES
from preftts.errors import InputError
from preftts.evaluation.papers import PAPER_TABLES
from preftts.models.settings import ConvShape, LlamaShape
from preftts.pipeline.catalogue import STAGES
from preftts.preference.records import PairRule
from preftts.sampling.settings import Sampling
from preftts.scoring.registry import (
    RECOGNISERS,
    SPEAKER_ENCODERS,
    Metric,
    PitchTracker,
    parse_name,
)
from preftts.training.settings import PreferenceLoss, Schedule

BASELINE = "sft"
BUILT_IN_ROWS = (BASELINE, "pretrained", "resynthesis", "recordings")
RESERVED_TARGETS = ("all", "share", *STAGES)

# Names become file names and Snakemake rules.
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,63}$")]
PiperVoice = Annotated[str, Field(pattern=r"^[a-z]+_[A-Z]+-\w+-\w+$")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class DemoConfig(Section):
    voices: list[PiperVoice] = Field(min_length=1)
    sentences: dict[Split, Annotated[int, Field(ge=0, le=MAX_SENTENCES)]]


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
    codes: int = Field(1024, ge=2)
    max_clips: PositiveInt = 800
    refiner: ConvShape = ConvShape()
    schedule: Schedule


class RecogniserConfig(Section):
    max_clips: PositiveInt = 2000
    shape: ConvShape = ConvShape()
    schedule: Schedule


class PhaseConfig(Section):
    splits: list[Literal["train", "preference"]] = Field(["train"], min_length=1)
    code_noise: float = Field(0.0, ge=0, lt=1)
    schedule: Schedule


class ModelConfig(Section):
    shape: LlamaShape = LlamaShape()
    shifts: int = Field(4, ge=1, le=4)
    pretrain: PhaseConfig
    sft: PhaseConfig


class ScoringConfig(Section):
    reward: str = "trained"
    judge: str
    speaker: str = "resemblyzer"
    pitch: PitchTracker = "harvest"

    @model_validator(mode="after")
    def _names_known_scorers(self) -> Self:
        try:
            for recogniser in (self.reward, self.judge):
                kind, source = parse_name(recogniser, RECOGNISERS)
                if not source and kind != "trained":
                    raise ValueError(f"write {kind}:NAME_OR_FOLDER")
            parse_name(self.speaker, SPEAKER_ENCODERS)
        except InputError as error:
            raise ValueError(str(error)) from error
        return self


class EvaluationConfig(Section):
    split: Literal["dev", "test"] = "test"
    sampling: Sampling = Sampling()


class ArmConfig(Section):
    pairs: PairRule = PairRule()
    min_sets: PositiveInt = 1
    loss: PreferenceLoss = PreferenceLoss()
    schedule: Schedule
    checkpoints: list[PositiveInt] = []

    @property
    def saved_steps(self) -> list[int]:
        return sorted({*self.checkpoints, self.schedule.steps})

    @model_validator(mode="after")
    def _checkpoints_are_reached(self) -> Self:
        if self.saved_steps[-1] > self.schedule.steps:
            raise ValueError(f"checkpoint {self.saved_steps[-1]} is past the schedule's last step")
        return self


class TableConfig(Section):
    arms: list[Name] = Field(min_length=1)
    metrics: list[Metric] = Field(min_length=1)
    by_step: bool = False
    paper: str | None = None


class ComputeConfig(Section):
    """Settings that change speed but no artifact's id."""

    device: str = "auto"
    sampling_batch: PositiveInt = 256
    scoring_batch: PositiveInt = 32
    resume_seconds: NonNegativeFloat = 60.0


class Config(Section):
    seed: NonNegativeInt = Field(0, lt=2**32)
    data: DataConfig
    codec: CodecConfig
    recogniser: RecogniserConfig | None = None
    model: ModelConfig
    scoring: ScoringConfig
    candidates: Sampling
    evaluation: EvaluationConfig = EvaluationConfig()
    arm_defaults: ArmConfig
    arms: dict[Name, ArmConfig]
    tables: dict[Name, TableConfig]
    compute: ComputeConfig = ComputeConfig()

    @model_validator(mode="before")
    @classmethod
    def _fill_arms(cls, raw: Any) -> Any:
        if not isinstance(raw.get("arms"), dict):
            return raw
        defaults = raw.get("arm_defaults")
        arms = {name: merged(defaults, arm or {}) for name, arm in raw["arms"].items()}
        return raw | {"arms": arms}

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        problems = [f"arms.{name}: a built-in row" for name in self.arms if name in BUILT_IN_ROWS]
        if self.candidates.candidates < 2:
            problems.append("candidates.candidates: a pair needs at least 2")
        if self.recogniser is None and "trained" in (self.scoring.reward, self.scoring.judge):
            problems.append("recogniser: needed by a scorer that is set to `trained`")
        for name, table in self.tables.items():
            if name in RESERVED_TARGETS:
                problems.append(f"tables.{name}: the name of another target")
            if table.paper is not None and table.paper not in PAPER_TABLES:
                problems.append(f"tables.{name}.paper: must be one of {', '.join(PAPER_TABLES)}")
            if any(len(set(names)) < len(names) for names in (table.arms, table.metrics)):
                problems.append(f"tables.{name}: lists an arm or a metric twice")
            problems += [
                f"tables.{name}.arms: no arm is called {arm!r}"
                for arm in table.arms
                if arm not in (*self.arms, *BUILT_IN_ROWS)
            ]
        if problems:
            raise ValueError("; ".join(problems))
        return self


def merged(base: Any, override: Any) -> Any:
    """Mappings merge key by key; any other value replaces what was there."""
    if not (isinstance(base, Mapping) and isinstance(override, Mapping)):
        return override
    return {**base, **{key: merged(base.get(key), value) for key, value in override.items()}}


def load_config(path: Path, overrides: Mapping[str, Any] | None = None) -> Config:
    try:
        # YAML 1.2, in which the `1e-06` that `dvc exp run` writes is a number.
        raw = YAML(typ="safe", pure=True).load(path)
    except (OSError, YAMLError) as error:
        raise InputError(f"{path}: {error}") from error
    if not isinstance(raw, dict):
        raise InputError(f"{path}: must hold a mapping of settings")
    try:
        return Config.model_validate(merged(raw, overrides or {}))
    except ValidationError as error:
        raise InputError("\n".join(f"{path}: {line}" for line in _describe(error))) from error


def _describe(error: ValidationError) -> list[str]:
    faults = error.errors()
    # A fault in the defaults would come again for every arm.
    if any(fault["loc"][:1] == ("arm_defaults",) for fault in faults):
        faults = [fault for fault in faults if fault["loc"][:1] != ("arms",)]
    lines = []
    for fault in faults:
        unknown = fault["type"] in ("extra_forbidden", "unexpected_keyword_argument")
        cause = "unknown key" if unknown else fault["msg"].removeprefix("Value error, ")
        lines.append(": ".join(filter(None, (".".join(map(str, fault["loc"])), cause))))
    return lines

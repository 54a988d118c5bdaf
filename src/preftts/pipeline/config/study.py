"""The whole of `params.yaml`: a study, with the model and the further studies around it."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    model_validator,
)

from preftts.common.errors import InputError
from preftts.models.registry import usual_codec
from preftts.pipeline.config.sections import (
    TRAINED_RECOGNISERS,
    ArmConfig,
    BaseConfig,
    CodecConfig,
    ComputeConfig,
    DataConfig,
    EvaluationConfig,
    ModelConfig,
    Name,
    RecogniserConfig,
    ScoringConfig,
    Section,
    TableConfig,
)
from preftts.sampling.settings import Sampling
from preftts.scoring.metrics.registry import computable, quality_scorers_for
from preftts.text.tags import DEFAULT_TAGS, Tags
from preftts.training.settings import USUAL_LOSSES

BUILT_IN_ROWS = ("sft", "pretrained", "resynthesis", "recordings")
INHERITED_WHOLE = ("data", "arm_defaults")
INHERITED_BY_KEY = ("tags", "recogniser", "judge_recogniser", "scoring", "candidates", "evaluation")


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
    def has_own_audio(self) -> bool:
        """Whether the user's files may bring recordings, as the demo's corpus does not."""
        return bool(self.data.manifest or any(arm.preferences for arm in self.arms.values()))

    @property
    def rewards_tags(self) -> bool:
        return any(arm.hears_tags for arm in self.arms.values())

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
        metrics += [metric for arm in self.arms.values() for metric in arm.measures]
        metrics += self.evaluation.guards
        return quality_scorers_for(computable(metrics), self.scoring.quality)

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
        arms = {name: _filled(defaults, arm or {}) for name, arm in raw["arms"].items()}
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
            elif arm.focus and arm.start and not self.arms[arm.start].has_pool:
                problems.append(f"arms.{name}.focus: {arm.start} has no pool of candidates")
            shares_pool = arm.has_pool and not arm.start
            if shares_pool and (arm.candidates or 0) > self.candidates.candidates:
                problems.append(f"arms.{name}.candidates: more than candidates.candidates")
            if arm.loss.is_online and not self.candidates.temperature:
                problems.append(f"arms.{name}: online training needs a candidates.temperature")
        scoring = self.scoring
        used = {scoring.reward, scoring.judge, scoring.tag_judge}
        used |= {arm.reward for arm in self.arms.values()}
        problems += [
            f"{section}: needed by a scorer that is set to `{scorer}`"
            for scorer, section in TRAINED_RECOGNISERS.items()
            if scorer in used and not self.trained(scorer)
        ]
        for name, table in self.tables.items():
            problems += [
                f"tables.{name}.arms: no arm is called {arm!r}"
                for arm in table.arms
                if arm not in (*self.arms, *built_in)
            ]
        try:
            _ = self.quality_scorers
        except InputError as error:
            problems.append(str(error))
        if problems:
            raise ValueError("; ".join(problems))
        return self


class Config(Study):
    """The first study, with the codec and model that every further one starts from."""

    seed: NonNegativeInt = Field(0, lt=2**32)
    codec: CodecConfig = CodecConfig()
    model: ModelConfig
    compute: ComputeConfig = ComputeConfig()
    studies: dict[Name, Study] = Field(default_factory=dict)

    @property
    def all_studies(self) -> list[Study]:
        return [self, *self.studies.values()]

    @property
    def codec_name(self) -> str | None:
        """None if the workflow trains the codec."""
        return self.codec.load or usual_codec(self.model.load or "")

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


def _filled(defaults: Any, arm: Any) -> Any:
    """Beta and the weights mean something else under each built-in objective, and stay with it."""
    both = (defaults, filled := merged(defaults, arm))
    if not all(
        isinstance(part, Mapping) and isinstance(part.get("loss", {}), Mapping) for part in both
    ):
        return filled
    usual, own = (str(part.get("loss", {}).get("objective", "dpo")) for part in both)
    if usual == own or USUAL_LOSSES.keys().isdisjoint((usual, own)):
        return filled
    return merged({k: value for k, value in defaults.items() if k not in ("loss", "rewards")}, arm)


def merged(base: Any, override: Any) -> Any:
    """Mappings merge key by key; any other value replaces what was there."""
    if not (isinstance(base, Mapping) and isinstance(override, Mapping)):
        return override
    return {**base, **{key: merged(base.get(key), value) for key, value in override.items()}}

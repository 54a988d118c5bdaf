"""Scored candidates, the rule that pairs them, and the sets that result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from preftts.plugins import Registry
from preftts.settings import IN_ID_WHEN_SET, require_non_negative, require_positive

Axis = Literal["cer", "sim", "f0_rmse", "pinyin_cer", "nv_cer", "composite"]
AXES: tuple[Axis, ...] = get_args(Axis)
MPO_AXES = AXES[:3]
# The model's own rendering of the text, the recording, or its rendering of the text without tags.
Origin = Literal["synthetic", "recording", "untagged"]
ORIGINS: tuple[Origin, ...] = get_args(Origin)
Chosen = Literal["synthetic", "recording", "hybrid"]
Rejected = Literal["synthetic", "untagged"]
GateMetric = Literal["cer", "pinyin_cer"]
Fault = Literal[
    "drone",
    "clipped",
    "faint",
    "leading_silence",
    "trailing_silence",
    "long_pause",
    "repeated",
    "extra_sound",
    "cut_off",
]
FAULTS: tuple[Fault, ...] = get_args(Fault)
BUILT_IN_STRATEGIES = ("mpo", "single", "combined", "pareto")
STRATEGY_PLUGINS = Registry("strategy", "preftts.strategies", {})


@dataclass(frozen=True)
class Margins:
    """The least gap on each axis. A gap of 0 never counts. The defaults are the MPO paper's."""

    cer: float = 0.0
    sim: float = 0.1
    f0_rmse: float = 0.1
    pinyin_cer: float = 0.0
    nv_cer: float = 0.0
    composite: float = 0.0

    def __post_init__(self) -> None:
        require_non_negative(self, *AXES)


@dataclass(frozen=True)
class PairRule:
    strategy: str = "mpo"
    metrics: tuple[Axis, ...] = MPO_AXES
    gate: float = 0.0  # the highest CER that a preferred candidate may have
    margins: Margins = field(default_factory=Margins)
    gate_metric: GateMetric = "cer"
    w_nv: float = 1.0
    quality: str = "dnsmos"  # the metric, from 1 to 5, that `composite` takes off NV-CER
    quality_weight: float = 0.4
    chosen: Chosen = "synthetic"
    rejected: Rejected = "synthetic"
    faults: tuple[Fault, ...] = field(default=FAULTS, metadata=IN_ID_WHEN_SET)  # those that count

    def __post_init__(self) -> None:
        require_non_negative(self, "gate", "quality_weight")
        require_positive(self, "w_nv")
        if self.is_plugin and self.strategy not in STRATEGY_PLUGINS:
            known = ", ".join([*BUILT_IN_STRATEGIES, *STRATEGY_PLUGINS.kinds])
            raise ValueError(f"unknown strategy {self.strategy!r}: choose from {known}")
        if len(self.origins) > 1 and self.strategy != "single":
            raise ValueError("chosen and rejected need the single strategy")
        if self.w_nv != 1 and "nv_cer" not in self.measures:
            raise ValueError("w_nv needs the metric nv_cer or composite")
        if not self.metrics or len(set(self.metrics)) < len(self.metrics):
            raise ValueError("metrics must name at least one metric, and none twice")
        if self.strategy == "single" and len(self.metrics) > 1:
            raise ValueError("the single strategy takes exactly one metric")

    @property
    def is_plugin(self) -> bool:
        return self.strategy not in BUILT_IN_STRATEGIES

    @property
    def is_gated(self) -> bool:
        on_cer = self.strategy in ("single", "pareto") and "cer" in self.metrics
        return self.strategy == "mpo" or on_cer

    @property
    def goals(self) -> list[str]:
        """The scores that the rule ranks by."""
        parts = {"composite": ["nv_cer", self.quality]}
        return list(dict.fromkeys(n for axis in self.metrics for n in parts.get(axis, [axis])))

    @property
    def measures(self) -> list[str]:
        """The scores that the rule reads."""
        return list(dict.fromkeys([*self.goals, *([self.gate_metric] if self.is_gated else [])]))

    @property
    def hears_tags(self) -> bool:
        return "nv_cer" in self.measures

    @property
    def origins(self) -> list[Origin]:
        needed = (True, self.chosen != "synthetic", self.rejected != "synthetic")
        return [origin for origin, is_needed in zip(ORIGINS, needed, strict=True) if is_needed]


@dataclass(frozen=True)
class Scored:
    id: str
    prompt_id: str
    scores: Mapping[str, float | None]  # None: the reference cannot be measured on that axis
    broken: str | None = None  # why
    origin: Origin = "synthetic"


@dataclass(frozen=True)
class PreferenceSet:
    prompt_id: str
    chosen: list[str]
    rejected: list[str]

"""Scored candidates, the rule that pairs them, and the sets that result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from preftts.settings import require_non_negative

Axis = Literal["cer", "sim", "f0_rmse"]
AXES: tuple[Axis, ...] = get_args(Axis)
Strategy = Literal["mpo", "single", "combined"]


@dataclass(frozen=True)
class Margins:
    """The least gap on each axis. A gap of 0 never counts. The defaults are the MPO paper's."""

    cer: float = 0.0
    sim: float = 0.1
    f0_rmse: float = 0.1

    def __post_init__(self) -> None:
        require_non_negative(self, *AXES)


@dataclass(frozen=True)
class PairRule:
    strategy: Strategy = "mpo"
    metrics: tuple[Axis, ...] = AXES
    gate: float = 0.0  # the highest CER that a preferred candidate may have
    margins: Margins = field(default_factory=Margins)

    def __post_init__(self) -> None:
        require_non_negative(self, "gate")
        if not self.metrics or len(set(self.metrics)) < len(self.metrics):
            raise ValueError("metrics must name at least one metric, and none twice")
        if self.strategy == "single" and len(self.metrics) > 1:
            raise ValueError("the single strategy takes exactly one metric")

    @property
    def is_gated(self) -> bool:
        return self.strategy == "mpo" or (self.strategy == "single" and "cer" in self.metrics)


@dataclass(frozen=True)
class Scored:
    id: str
    prompt_id: str
    scores: Mapping[str, float | None]  # None: the reference cannot be measured on that axis
    broken: str | None = None  # why


@dataclass(frozen=True)
class PreferenceSet:
    prompt_id: str
    chosen: list[str]
    rejected: list[str]

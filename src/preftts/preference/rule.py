"""The rule that turns a group into a preference set."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from preftts.common.errors import InputError
from preftts.common.ranges import require_non_negative, require_positive
from preftts.common.registry import Registry
from preftts.preference.groups import ORIGINS, Member, Origin
from preftts.scoring.faults.names import FAULTS, Fault
from preftts.scoring.metrics.built_in import CER, F0_RMSE, NV_CER, SIM
from preftts.scoring.metrics.metric import DEFINED, Metric
from preftts.scoring.metrics.registry import find_metric, needs_of

MPO_AXES = (CER.name, SIM.name, F0_RMSE.name)
# NV-CER less a share of the quality, by the rule's own weights.
COMPOSITE = Metric("composite", "lower")
Chosen = Literal["synthetic", "recording", "hybrid"]
Rejected = Literal["synthetic", "untagged"]
CER_GATES = (CER.name, "pinyin_cer")

STRATEGIES = Registry(
    "strategy",
    "preftts.strategies",
    {
        "mpo": "preftts.preference.strategies:extremes_by_axis",
        "single": "preftts.preference.strategies:extremes_by_axis",
        "combined": "preftts.preference.strategies:extremes_of_rank_sum",
        "pareto": "preftts.preference.strategies:pareto_extremes",
    },
)


def needs_voicing(rewards: Collection[Metric]) -> bool:
    """Whether to look for unvoiced clips apart from the pitch tracker.

    MPO's arms then agree on them, and a whisper cannot win on CER alone.
    """
    return any(m.name in MPO_AXES for m in rewards) and "contour" not in needs_of(rewards)


@dataclass(frozen=True)
class PairRule:
    strategy: str = "mpo"
    metrics: tuple[str, ...] = MPO_AXES
    gate: float = 0.0  # the worst value of `gate_metric` that a preferred candidate may have
    # The least gap on each axis, by default the metric's own. A gap of 0 never counts.
    margins: Mapping[str, float] = field(default_factory=dict)
    gate_metric: str = CER.name
    w_nv: float = 1.0
    quality: str = "dnsmos"  # the metric, from 1 to 5, that `composite` takes off NV-CER
    quality_weight: float = 0.4
    chosen: Chosen = "synthetic"
    rejected: Rejected = "synthetic"
    faults: tuple[Fault, ...] = FAULTS  # those that count

    def __post_init__(self) -> None:
        require_non_negative(self, "quality_weight", *["gate"] * (self.gate_metric in CER_GATES))
        require_positive(self, "w_nv")
        try:
            self._check()
        except InputError as error:
            raise ValueError(str(error)) from error
        margins = {name: self.margins.get(name, axis.margin) for name, axis in self.axes.items()}
        object.__setattr__(self, "margins", margins)

    def _check(self) -> None:
        STRATEGIES.parse(self.strategy)
        if len(self.origins) > 1 and self.strategy != "single":
            raise InputError("chosen and rejected need the single strategy")
        if not self.metrics or len(self.axes) < len(self.metrics):
            raise InputError("metrics must name at least one metric, and none twice")
        if guards := [m.name for m in (*self.axes.values(), self.gate_on) if not m.better]:
            raise InputError(f"{guards[0]} has no better side: write {guards[0]}:lower or :higher")
        if self.w_nv != 1 and NV_CER.name not in self.measures:
            raise InputError("w_nv needs the metric nv_cer or composite")
        if self.strategy == "single" and len(self.metrics) > 1:
            raise InputError("the single strategy takes exactly one metric")
        for name, margin in self.margins.items():
            if name not in (*self.axes, *DEFINED, COMPOSITE.name):
                raise InputError(f"margins.{name}: unknown key")
            if not 0 <= margin < math.inf:
                raise InputError(f"margins.{name} must be 0 or more")

    @cached_property
    def axes(self) -> dict[str, Metric]:
        found = (
            COMPOSITE if name == COMPOSITE.name else find_metric(name) for name in self.metrics
        )
        return {axis.name: axis for axis in found}

    @cached_property
    def pairing(self) -> Any:
        """The strategy's function."""
        return STRATEGIES.get(self.strategy)

    @cached_property
    def gate_on(self) -> Metric:
        return find_metric(self.gate_metric)

    @property
    def is_gated(self) -> bool:
        """The papers gate some strategies on CER. A gate on any other metric holds for all."""
        on_cer = self.strategy in ("single", "pareto") and CER.name in self.axes
        return self.strategy == "mpo" or on_cer or self.gate_metric not in CER_GATES

    def passes_gate(self, member: Member) -> bool:
        value = member.scores[self.gate_on.name]
        return value is not None and self.gate_on.sign * (value - self.gate) >= 0

    @property
    def goals(self) -> list[str]:
        """The metrics that the rule ranks by, as it names them."""
        parts = {COMPOSITE.name: [NV_CER.name, self.quality]}
        return list(dict.fromkeys(n for axis in self.metrics for n in parts.get(axis, [axis])))

    @property
    def measures(self) -> list[str]:
        """The metrics that the rule reads."""
        return list(dict.fromkeys([*self.goals, *([self.gate_metric] if self.is_gated else [])]))

    @cached_property
    def quality_metric(self) -> Metric:
        """Rows that were scored elsewhere may hold the quality in any field."""
        return find_metric(f"{self.quality}:higher")

    @cached_property
    def read_metrics(self) -> list[Metric]:
        """`measures`, resolved."""
        return [self.quality_metric if n == self.quality else find_metric(n) for n in self.measures]

    @property
    def hears_tags(self) -> bool:
        return any(metric.needs_tags for metric in self.read_metrics)

    @property
    def origins(self) -> list[Origin]:
        needed = (True, self.chosen != "synthetic", self.rejected != "synthetic")
        return [origin for origin, is_needed in zip(ORIGINS, needed, strict=True) if is_needed]

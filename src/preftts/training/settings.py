"""Settings of the training loop and its losses."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from preftts.common.ranges import require_non_negative, require_positive
from preftts.common.registry import Registry
from preftts.preference.groups import Signal

Precision = Literal["float32", "bfloat16"]

BATCH_TOKENS = 8192  # a batch with more is taken in parts

_ALONE = {"dpo_weight": 1.0, "ce_weight": 0.0}
# The other built-in objectives, each with the settings that its authors or TRL advise.
USUAL_LOSSES: dict[str, dict[str, Any]] = {
    "ipo": _ALONE | {"takes": "pairs", "beta": 0.1},
    "simpo": _ALONE | {"takes": "pairs", "beta": 2.0},
    "kto": _ALONE | {"takes": "labels", "beta": 0.1},
    "rpo": _ALONE | {"takes": "scored_pairs", "beta": 0.01},
    "grpo": _ALONE | {"takes": "advantages", "beta": 0.0},
}
OBJECTIVES = Registry(
    "objective",
    "preftts.objectives",
    {name: f"preftts.training.objectives.{name}:{name}" for name in ("dpo", *USUAL_LOSSES)},
)


@dataclass(frozen=True)
class Schedule:
    """Training for `steps` batches or for `epochs`, after a linear warm-up."""

    steps: int = 0
    learning_rate: float = 0.0
    batch_size: int = 16
    warmup_steps: int = 0
    decay: Literal["none", "linear"] = "linear"
    weight_decay: float = 0.0
    epochs: int = 0
    optimiser: Literal["adamw", "muon"] = "adamw"

    def __post_init__(self) -> None:
        require_positive(self, "learning_rate", "batch_size")
        require_non_negative(self, "steps", "epochs", "warmup_steps", "weight_decay")
        if bool(self.steps) == bool(self.epochs):
            raise ValueError("exactly one of steps and epochs must be above 0")

    @property
    def length(self) -> tuple[str, int]:
        return ("epoch", self.epochs) if self.epochs else ("step", self.steps)

    def epoch_ends(self, items: int) -> list[int]:
        """The step at which each epoch has seen all `items`."""
        return [math.ceil(e * items / self.batch_size) for e in range(1, self.epochs + 1)]

    def over(self, items: int) -> Self:
        """The same schedule in steps."""
        return replace(self, steps=self.epoch_ends(items)[-1], epochs=0) if self.epochs else self

    def rate_at(self, step: int) -> float:
        """The learning rate of a step, counted from 0."""
        if step < self.warmup_steps:
            return self.learning_rate * (step + 1) / self.warmup_steps
        if self.decay == "none":
            return self.learning_rate
        return self.learning_rate * (self.steps - step) / (self.steps - self.warmup_steps)


@dataclass(frozen=True)
class Lora:
    rank: int = 16
    alpha: int = 32

    def __post_init__(self) -> None:
        require_positive(self, "rank", "alpha")


@dataclass(frozen=True)
class PreferenceLoss:
    """`dpo_weight * objective + ce_weight * CE`. The defaults are MPO's, with our beta."""

    dpo_weight: float = 10.0
    ce_weight: float = 1.0
    beta: float = 0.1
    ce_reduction: Literal["sum", "token_mean"] = "sum"
    objective: str = "dpo"
    takes: Signal = "pairs"
    gamma: float = 1.0  # SimPO's target margin
    eta: float = 1.0  # RPO's scale of the gap in scores
    bad_weight: float = 1.0  # KTO's weight of a bad clip, where a good one has 1
    clip: float = 0.2  # how far from 1 GRPO follows the ratio to the sampling weights

    def __post_init__(self) -> None:
        require_positive(self, "eta", "clip", *(() if self.is_online else ("beta",)))
        require_non_negative(self, "dpo_weight", "ce_weight", "beta", "gamma", "bad_weight")
        if self.dpo_weight == self.ce_weight == 0:
            raise ValueError("dpo_weight and ce_weight cannot both be 0")
        own = USUAL_LOSSES.get(self.objective, {}).get("takes", "pairs")
        if self.objective in OBJECTIVES.built_in and self.takes != own:
            raise ValueError(f"{self.objective} takes {own}, not {self.takes}")

    @property
    def is_online(self) -> bool:
        return self.takes == "advantages"


def with_usual_settings(loss: Any) -> Any:
    """A loss as the user wrote it, with its objective's own defaults for the rest."""
    if not isinstance(loss, Mapping):
        return loss
    return USUAL_LOSSES.get(str(loss.get("objective")), {}) | dict(loss)

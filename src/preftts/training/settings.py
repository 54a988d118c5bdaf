"""Settings of the training loop and its losses."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

from preftts.common.ranges import require_non_negative, require_positive
from preftts.common.registry import Registry

Precision = Literal["float32", "bfloat16"]

BATCH_TOKENS = 8192  # a batch with more is taken in parts

OBJECTIVES = Registry(
    "objective", "preftts.objectives", {"dpo": "preftts.training.objectives.dpo:dpo"}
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

    def __post_init__(self) -> None:
        require_positive(self, "beta")
        require_non_negative(self, "dpo_weight", "ce_weight")
        if self.dpo_weight == self.ce_weight == 0:
            raise ValueError("dpo_weight and ce_weight cannot both be 0")

"""Settings of the training loop and its losses."""

from dataclasses import dataclass
from typing import Literal

from preftts.settings import require_non_negative, require_positive


@dataclass(frozen=True)
class Schedule:
    """AdamW for `steps` batches, after a linear warm-up."""

    steps: int
    learning_rate: float
    batch_size: int = 16
    warmup_steps: int = 0
    decay: Literal["none", "linear"] = "linear"
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        require_positive(self, "steps", "learning_rate", "batch_size")
        require_non_negative(self, "warmup_steps", "weight_decay")

    def rate_at(self, step: int) -> float:
        """The learning rate of a step, counted from 0."""
        if step < self.warmup_steps:
            return self.learning_rate * (step + 1) / self.warmup_steps
        if self.decay == "none":
            return self.learning_rate
        return self.learning_rate * (self.steps - step) / (self.steps - self.warmup_steps)


@dataclass(frozen=True)
class PreferenceLoss:
    """`dpo_weight * DPO + ce_weight * CE`. The defaults are MPO's, with our beta."""

    dpo_weight: float = 10.0
    ce_weight: float = 1.0
    beta: float = 0.1
    ce_reduction: Literal["sum", "token_mean"] = "sum"

    def __post_init__(self) -> None:
        require_positive(self, "beta")
        require_non_negative(self, "dpo_weight", "ce_weight")
        if self.dpo_weight == self.ce_weight == 0:
            raise ValueError("dpo_weight and ce_weight cannot both be 0")

"""What an objective is given, and the loss that the trainer builds around any of them."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from preftts.common.errors import InputError
from preftts.training.settings import PreferenceLoss


@dataclass(frozen=True)
class Logprobs:
    """One side of each pair."""

    tokens: Tensor  # [pairs, longest] under the policy, and 0 past a sequence's end
    lengths: Tensor  # [pairs]
    policy: Tensor  # [pairs], the sum of `tokens`
    reference: Tensor  # [pairs], the same under the starting model

    @property
    def logratio(self) -> Tensor:
        return self.policy - self.reference


# From the chosen side, the rejected side and the settings, to a loss for each pair: [pairs].
type Objective = Callable[[Logprobs, Logprobs, PreferenceLoss], Tensor]


def preference_loss(
    objective: Objective,
    chosen: Logprobs,
    rejected: Logprobs,
    chosen_tokens: float,
    settings: PreferenceLoss,
) -> dict[str, Tensor]:
    """The batch's `loss` with MPO's cross-entropy term, and the values that show a collapse."""
    losses = objective(chosen, rejected, settings)
    if not isinstance(losses, Tensor) or losses.shape != chosen.policy.shape:
        raise InputError(f"the objective {settings.objective} must give one loss for each pair")
    if chosen.policy.requires_grad and not losses.requires_grad:
        raise InputError(f"the objective {settings.objective} gives a loss without a gradient")
    divisor = chosen_tokens if settings.ce_reduction == "token_mean" else len(chosen.policy)
    preference, ce = losses.mean(), -chosen.policy.sum() / divisor
    margin = settings.beta * (chosen.logratio - rejected.logratio).detach()
    return {
        "loss": settings.dpo_weight * preference + settings.ce_weight * ce,
        "dpo": preference,
        "ce": ce,
        "margin": margin.mean(),
        "accuracy": (margin > 0).float().mean(),
        "chosen_logprob": chosen.policy.mean(),
        "rejected_logprob": rejected.policy.mean(),
    }

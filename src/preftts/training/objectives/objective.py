"""What an objective is given, and the loss that the trainer builds around any of them."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from preftts.common.errors import InputError
from preftts.training.settings import PreferenceLoss


@dataclass(frozen=True)
class Logprobs:
    """One side of each pair, or the clips that have labels."""

    tokens: Tensor  # [clips, longest] under the policy, and 0 past a sequence's end
    lengths: Tensor  # [clips]
    policy: Tensor  # [clips], the sum of `tokens`
    reference: Tensor  # [clips], the same under the starting model

    @property
    def logratio(self) -> Tensor:
        return self.policy - self.reference


@dataclass(frozen=True)
class Labels:
    is_good: Tensor  # [clips]
    weights: Tensor  # [clips]: how sure each label is
    baseline: float  # the mean log-ratio of clips that follow the wrong prompt, at least 0


@dataclass(frozen=True)
class Rollouts:
    """Log-probabilities at the sampling temperature: [clips, longest], and 0 past a clip's end."""

    policy: Tensor
    sampled: Tensor  # under the weights that drew the clips
    reference: Tensor
    advantages: Tensor  # [clips]

    @property
    def kl(self) -> Tensor:
        """Schulman's estimate for each token, which is never negative."""
        gap = self.reference - self.policy
        return gap.exp() - gap - 1


# One for each of `Signal`. The first three give a loss for each pair or clip, the last for each
# token. Gaps are [pairs]: how much better the chosen side scored.
type PairObjective = Callable[[Logprobs, Logprobs, PreferenceLoss], Tensor]
type ScoredPairObjective = Callable[[Logprobs, Logprobs, Tensor, PreferenceLoss], Tensor]
type LabelObjective = Callable[[Logprobs, Labels, PreferenceLoss], Tensor]
type OnlineObjective = Callable[[Rollouts, PreferenceLoss], Tensor]


def checked(losses: object, policy: Tensor, unit: str, settings: PreferenceLoss) -> Tensor:
    """A user's objective could else train nothing, or be broadcast into another loss."""
    if not isinstance(losses, Tensor) or losses.shape != policy.shape:
        raise InputError(f"the objective {settings.objective} must give one loss for each {unit}")
    if policy.requires_grad and not losses.requires_grad:
        raise InputError(f"the objective {settings.objective} gives a loss without a gradient")
    return losses


def ce_divisor(lengths: list[int], settings: PreferenceLoss) -> int:
    """From the lengths of all the batch's preferred clips, which may be none."""
    return max(1, sum(lengths) if settings.ce_reduction == "token_mean" else len(lengths))


def with_ce(objective: Tensor, ce: Tensor, settings: PreferenceLoss) -> dict[str, Tensor]:
    """The `loss`, with MPO's cross-entropy term, and its two parts."""
    loss = settings.dpo_weight * objective + settings.ce_weight * ce
    return {"loss": loss, "dpo": objective, "ce": ce}

"""DPO (Rafailov et al., 2023) with MPO's cross-entropy term."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional

from preftts.training.settings import PreferenceLoss


@dataclass(frozen=True)
class PairLogprobs:
    """Summed log-probabilities of both sides of each pair: [pairs]."""

    chosen: Tensor
    rejected: Tensor


def preference_loss(
    policy: PairLogprobs, reference: PairLogprobs, chosen_tokens: float, settings: PreferenceLoss
) -> dict[str, Tensor]:
    """The batch's `loss`, with the values that show a collapse early."""
    margin = settings.beta * (
        (policy.chosen - reference.chosen) - (policy.rejected - reference.rejected)
    )
    dpo = -functional.logsigmoid(margin).mean()
    divisor = chosen_tokens if settings.ce_reduction == "token_mean" else len(policy.chosen)
    ce = -policy.chosen.sum() / divisor
    return {
        "loss": settings.dpo_weight * dpo + settings.ce_weight * ce,
        "dpo": dpo,
        "ce": ce,
        "margin": margin.mean(),
        "accuracy": (margin > 0).float().mean(),
        "chosen_logprob": policy.chosen.mean(),
        "rejected_logprob": policy.rejected.mean(),
    }

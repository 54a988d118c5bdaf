"""Reward-aware Preference Optimisation, as in Koel-TTS (Hussain et al., 2025)."""

import torch
from torch import Tensor
from torch.nn import functional

from preftts.training.objectives.objective import Logprobs
from preftts.training.settings import PreferenceLoss


def rpo(chosen: Logprobs, rejected: Logprobs, gaps: Tensor, settings: PreferenceLoss) -> Tensor:
    """The KL divergence from the preference that the scores imply to that of the policy."""
    scored, implied = settings.eta * gaps, settings.beta * (chosen.logratio - rejected.logratio)
    target, policy = (
        functional.logsigmoid(torch.stack([odds, -odds])) for odds in (scored, implied)
    )
    return (target.exp() * (target - policy)).sum(0)

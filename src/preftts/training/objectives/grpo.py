"""Group Relative Policy Optimisation (Shao et al., 2024)."""

import torch
from torch import Tensor

from preftts.training.objectives.objective import Rollouts
from preftts.training.settings import PreferenceLoss


def grpo(rollouts: Rollouts, settings: PreferenceLoss) -> Tensor:
    ratio, advantages = (rollouts.policy - rollouts.sampled).exp(), rollouts.advantages[:, None]
    clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
    loss = -torch.minimum(ratio * advantages, clipped * advantages)
    return loss + settings.beta * rollouts.kl if settings.beta else loss

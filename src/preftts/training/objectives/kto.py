"""Kahneman-Tversky Optimisation (Ethayarajh et al., 2024). Weights scale beta, as in UNO."""

import torch
from torch import Tensor

from preftts.training.objectives.objective import Labels, Logprobs
from preftts.training.settings import PreferenceLoss


def kto(clips: Logprobs, labels: Labels, settings: PreferenceLoss) -> Tensor:
    gain = settings.beta * labels.weights * (clips.logratio - labels.baseline)
    return torch.where(labels.is_good, (-gain).sigmoid(), settings.bad_weight * gain.sigmoid())

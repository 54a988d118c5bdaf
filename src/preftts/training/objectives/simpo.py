"""Simple Preference Optimisation (Meng et al., 2024), which has no reference model."""

from torch import Tensor
from torch.nn import functional

from preftts.training.objectives.objective import Logprobs
from preftts.training.settings import PreferenceLoss


def simpo(chosen: Logprobs, rejected: Logprobs, settings: PreferenceLoss) -> Tensor:
    margin = chosen.policy / chosen.lengths - rejected.policy / rejected.lengths
    return -functional.logsigmoid(settings.beta * margin - settings.gamma)

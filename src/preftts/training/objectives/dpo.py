"""Direct Preference Optimisation (Rafailov et al., 2023)."""

from torch import Tensor
from torch.nn import functional

from preftts.training.objectives.objective import Logprobs
from preftts.training.settings import PreferenceLoss


def dpo(chosen: Logprobs, rejected: Logprobs, settings: PreferenceLoss) -> Tensor:
    return -functional.logsigmoid(settings.beta * (chosen.logratio - rejected.logratio))

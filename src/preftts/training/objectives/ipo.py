"""Identity Preference Optimisation (Azar et al., 2023), on per-token log-ratios as in TRL."""

from torch import Tensor

from preftts.training.objectives.objective import Logprobs
from preftts.training.settings import PreferenceLoss


def ipo(chosen: Logprobs, rejected: Logprobs, settings: PreferenceLoss) -> Tensor:
    margin = chosen.logratio / chosen.lengths - rejected.logratio / rejected.lengths
    return (margin - 1 / (2 * settings.beta)).square()

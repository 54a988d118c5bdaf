"""A batch's loss under an objective that takes pairs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from statistics import NormalDist, fmean, pstdev

from torch import Tensor

from preftts.common.errors import InputError
from preftts.models.protocols import SpeechLM
from preftts.training.completions import Completion, TrainingSet, draw, logprobs_of
from preftts.training.loop import BatchLoss, Run
from preftts.training.objectives.objective import ce_divisor, checked, with_ce
from preftts.training.settings import OBJECTIVES, PreferenceLoss


def pair_loss(
    model: SpeechLM, sets: Sequence[TrainingSet], settings: PreferenceLoss, run: Run
) -> BatchLoss:
    """Every visit to a set draws a fresh member from each of its sides."""
    objective = OBJECTIVES.get(settings.objective)
    gap = ScoreGap(sets) if settings.takes == "scored_pairs" else None

    def batch_loss(indices: list[int]) -> Iterator[dict[str, Tensor]]:
        chosen = [draw(sets[index].chosen) for index in indices]
        rejected = [draw(sets[index].rejected) for index in indices]
        pairs = list(zip(chosen, rejected, strict=True))
        divisor = ce_divisor([len(completion.example.targets) for completion in chosen], settings)
        for part in run.parts([2 * max(len(a.example), len(b.example)) for a, b in pairs]):
            better, worse = logprobs_of(model, [chosen[part], rejected[part]], run.precision)
            gaps = [better.policy.new_tensor([gap(*pair) for pair in pairs[part]])] if gap else []
            losses = checked(
                objective(better, worse, *gaps, settings), better.policy, "pair", settings
            )
            weights = losses.new_tensor([(a.weight + b.weight) / 2 for a, b in pairs[part]])
            margin = settings.beta * (better.logratio - worse.logratio).detach()
            watched = {
                "margin": margin,
                "accuracy": (margin > 0).float(),
                "chosen_logprob": better.policy,
                "rejected_logprob": worse.policy,
            }
            yield with_ce(
                (weights * losses).sum() / len(pairs), -better.policy.sum() / divisor, settings
            ) | {name: values.sum() / len(pairs) for name, values in watched.items()}

    return batch_loss


class ScoreGap:
    """Koel-TTS's: over the axes, the sum of each gap's normal quantile among all pairs' gaps."""

    def __init__(self, sets: Sequence[TrainingSet]) -> None:
        gaps = defaultdict(list)
        for pair in (pair for s in sets for pair in product(s.chosen, s.rejected)):
            for axis, gap in _gaps(*pair).items():
                gaps[axis].append(gap)
        if not gaps:
            raise InputError("this objective needs sets with rewards: pair with keep_rewards=True")
        self._spreads = {a: NormalDist(fmean(own), pstdev(own) or 1.0) for a, own in gaps.items()}

    def __call__(self, chosen: Completion, rejected: Completion) -> float:
        """An axis that could not be measured counts as a usual gap."""
        gaps = _gaps(chosen, rejected)
        return sum(usual.cdf(gaps.get(axis, usual.mean)) for axis, usual in self._spreads.items())


def _gaps(chosen: Completion, rejected: Completion) -> dict[str, float]:
    ours, theirs = chosen.rewards, rejected.rewards
    return {axis: ours[axis] - theirs[axis] for axis in ours if axis in theirs}

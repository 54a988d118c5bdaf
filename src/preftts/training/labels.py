"""A batch's loss under an objective that takes good and bad clips, which need no partner."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean

import torch
from torch import Tensor

from preftts.models.lm.teacher_forcing import Example
from preftts.models.protocols import SpeechLM
from preftts.training.completions import TrainingSet, draw, logprobs_of
from preftts.training.logprobs import frozen_logprobs
from preftts.training.loop import BatchLoss, Run
from preftts.training.objectives.objective import (
    LabelObjective,
    Labels,
    ce_divisor,
    checked,
    with_ce,
)
from preftts.training.settings import OBJECTIVES, PreferenceLoss

CLIPS_AT_A_TIME = 32


def label_loss(
    model: SpeechLM, sets: Sequence[TrainingSet], settings: PreferenceLoss, run: Run
) -> BatchLoss:
    """Every visit to a set draws a fresh member from each side that it has."""
    objective: LabelObjective = OBJECTIVES.get(settings.objective)
    baseline_of = _baseline(model, sets, run)

    def batch_loss(indices: list[int]) -> Iterator[dict[str, Tensor]]:
        batch = [
            (draw(side), is_good)
            for index in indices
            for side, is_good in ((sets[index].chosen, True), (sets[index].rejected, False))
            if side
        ]
        good = [len(clip.example.targets) for clip, is_good in batch if is_good]
        baseline = baseline_of(indices)
        for part in run.parts([len(clip.example) for clip, _ in batch]):
            clips, verdicts = zip(*batch[part], strict=True)
            (own,) = logprobs_of(model, [clips], run.precision)
            is_good = torch.tensor(verdicts, device=own.policy.device)
            labels = Labels(is_good, own.policy.new_tensor([c.weight for c in clips]), baseline)
            losses = checked(objective(own, labels, settings), own.policy, "clip", settings)
            of_good, of_bad = own.policy[is_good].sum(), own.policy[~is_good].sum()
            ce = -of_good / ce_divisor(good, settings)
            yield with_ce(losses.sum() / len(batch), ce, settings) | {
                "accuracy": ((own.logratio > baseline) == is_good).sum() / len(batch),
                "baseline": torch.tensor(baseline * len(clips) / len(batch)),
                "chosen_logprob": of_good / max(1, len(good)),
                "rejected_logprob": of_bad / max(1, len(batch) - len(good)),
            }

    return batch_loss


def _baseline(
    model: SpeechLM, sets: Sequence[TrainingSet], run: Run
) -> Callable[[list[int]], float]:
    """KTO's estimate of the KL divergence, from each set's prompt with the last set's speech.

    The model must still have its starting weights, which are the reference.
    """
    firsts = [[*s.chosen, *s.rejected][0].example for s in sets]
    mismatched = [replace(firsts[n - 1], prompt_ids=own.prompt_ids) for n, own in enumerate(firsts)]

    def logprobs(examples: Sequence[Example]) -> list[float]:
        own = frozen_logprobs(model, examples[run.share(len(examples))], CLIPS_AT_A_TIME, run)
        return run.gathered(own)

    reference = logprobs(mismatched)

    def of_batch(indices: list[int]) -> float:
        policy = fmean(logprobs([mismatched[index] for index in indices]))
        return max(0.0, policy - fmean(reference[index] for index in indices))

    return of_batch

"""Training on preference sets."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from preftts.models.protocols import SpeechLM
from preftts.training.logprobs import Example, sequence_logprobs
from preftts.training.loop import History, Run, fit
from preftts.training.losses import PairLogprobs, preference_loss
from preftts.training.memory import recompute_activations
from preftts.training.settings import PreferenceLoss, Schedule


@dataclass(frozen=True)
class Member:
    example: Example
    reference_logprob: float


@dataclass(frozen=True)
class TrainingSet:
    chosen: Sequence[Member]
    rejected: Sequence[Member]


def draw(members: Sequence[Member]) -> Member:
    """One member at random, from the generator that the loop seeds for every step."""
    return members[int(torch.randint(len(members), ()))]


def train_on_preferences(
    model: SpeechLM,
    sets: Sequence[TrainingSet],
    loss: PreferenceLoss,
    schedule: Schedule,
    run: Run,
    after_step: Callable[[int], None] = lambda step: None,
) -> History:
    """Every visit to a set draws a fresh member from each of its sides."""

    def batch_loss(indices: list[int]) -> Iterator[dict[str, Tensor]]:
        chosen = [draw(sets[index].chosen) for index in indices]
        rejected = [draw(sets[index].rejected) for index in indices]
        tokens = sum(len(member.example.targets) for member in chosen)
        sizes = [
            2 * max(len(a.example), len(b.example)) for a, b in zip(chosen, rejected, strict=True)
        ]
        for part in run.parts(sizes):
            members, share = chosen[part] + rejected[part], len(chosen[part]) / len(chosen)
            policy = sequence_logprobs(model, [m.example for m in members], run.precision)
            reference = policy.new_tensor([member.reference_logprob for member in members])
            values = preference_loss(
                PairLogprobs(*policy.chunk(2)),
                PairLogprobs(*reference.chunk(2)),
                share * tokens,
                loss,
            )
            yield {name: share * value for name, value in values.items()}

    # Dropout would make the policy differ from its reference before any training.
    model.module.eval()
    if run.gradient_checkpointing:
        recompute_activations(model)
    return fit(model.module, batch_loss, len(sets), schedule, run, after_step)

"""Training on preference sets."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from preftts.data.records import Prompt
from preftts.models.lm.teacher_forcing import Example, token_logprobs
from preftts.models.protocols import SpeechLM
from preftts.preference.groups import Group, PreferenceSet
from preftts.training.loop import History, Run, fit
from preftts.training.memory import recompute_activations
from preftts.training.objectives.objective import Logprobs, preference_loss
from preftts.training.settings import OBJECTIVES, PreferenceLoss, Schedule


@dataclass(frozen=True)
class Completion:
    example: Example
    reference_logprob: float


@dataclass(frozen=True)
class TrainingSet:
    chosen: Sequence[Completion]
    rejected: Sequence[Completion]


def training_sets(
    model: SpeechLM,
    prompts: Mapping[str, Prompt],
    groups: Iterable[Group],
    sets: Iterable[PreferenceSet],
) -> list[TrainingSet]:
    """The sets' members must have their codes and the reference's log-probabilities."""
    completions = {
        (group.prompt_id, member.id): Completion(
            Example.of(model, prompts[group.prompt_id], member.candidate), member.reference_logprob
        )
        for group in groups
        for member in group.members
        if member.candidate and member.reference_logprob is not None
    }
    return [
        TrainingSet(
            *([completions[s.prompt_id, n] for n in side] for side in (s.chosen, s.rejected))
        )
        for s in sets
    ]


def draw(completions: Sequence[Completion]) -> Completion:
    """One at random, from the generator that the loop seeds for every step."""
    return completions[int(torch.randint(len(completions), ()))]


def train_on_preferences(
    model: SpeechLM,
    sets: Sequence[TrainingSet],
    loss: PreferenceLoss,
    schedule: Schedule,
    run: Run,
    after_step: Callable[[int], None] = lambda step: None,
) -> History:
    """Every visit to a set draws a fresh member from each of its sides."""
    objective = OBJECTIVES.get(loss.objective)

    def batch_loss(indices: list[int]) -> Iterator[dict[str, Tensor]]:
        chosen = [draw(sets[index].chosen) for index in indices]
        rejected = [draw(sets[index].rejected) for index in indices]
        tokens = sum(len(completion.example.targets) for completion in chosen)
        sizes = [
            2 * max(len(a.example), len(b.example)) for a, b in zip(chosen, rejected, strict=True)
        ]
        for part in run.parts(sizes):
            share = len(chosen[part]) / len(chosen)
            better, worse = _both_sides(model, chosen[part] + rejected[part], run.precision)
            values = preference_loss(objective, better, worse, share * tokens, loss)
            yield {name: share * value for name, value in values.items()}

    # Dropout would make the policy differ from its reference before any training.
    model.module.eval()
    if run.gradient_checkpointing:
        recompute_activations(model)
    return fit(model.module, batch_loss, len(sets), schedule, run, after_step)


def _both_sides(model: SpeechLM, batch: Sequence[Completion], precision: str) -> list[Logprobs]:
    """One pass serves the batch's two halves, so that a pair shares its prompt."""
    tokens = token_logprobs(model, [completion.example for completion in batch], precision)
    lengths = tokens.new_tensor([len(completion.example.targets) for completion in batch])
    reference = tokens.new_tensor([completion.reference_logprob for completion in batch])
    halves = (tensor.chunk(2) for tensor in (tokens, lengths, tokens.sum(1), reference))
    return [Logprobs(*side) for side in zip(*halves, strict=True)]

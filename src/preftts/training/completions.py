"""Preference sets as the token sequences that the trainer takes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import torch

from preftts.data.records import Prompt
from preftts.models.lm.teacher_forcing import Example, token_logprobs
from preftts.models.protocols import SpeechLM
from preftts.preference.groups import Group, PreferenceSet
from preftts.training.objectives.objective import Logprobs


@dataclass(frozen=True)
class Completion:
    example: Example
    reference_logprob: float
    weight: float = 1.0
    rewards: Mapping[str, float] = field(default_factory=dict)  # by axis; higher is better


@dataclass(frozen=True)
class TrainingSet:
    """Only an objective that takes labels may be given one with an empty side."""

    chosen: Sequence[Completion]
    rejected: Sequence[Completion]


def training_sets(
    model: SpeechLM,
    prompts: Mapping[str, Prompt],
    groups: Iterable[Group],
    sets: Iterable[PreferenceSet],
) -> list[TrainingSet]:
    """The sets' members must have their codes and the reference's log-probabilities."""
    known = {
        (group.prompt_id, member.id): (
            Example.of(model, prompts[group.prompt_id], member.candidate),
            member.reference_logprob,
        )
        for group in groups
        for member in group.members
        if member.candidate and member.reference_logprob is not None
    }

    def side(owner: PreferenceSet, names: Sequence[str]) -> list[Completion]:
        weights, rewards = owner.weights, owner.rewards
        return [
            Completion(*known[owner.prompt_id, name], weights.get(name, 1), rewards.get(name, {}))
            for name in names
        ]

    return [TrainingSet(side(s, s.chosen), side(s, s.rejected)) for s in sets]


def draw(completions: Sequence[Completion]) -> Completion:
    """One at random, from the generator that the loop seeds for every step."""
    return completions[int(torch.randint(len(completions), ()))]


def logprobs_of(
    model: SpeechLM, sides: Sequence[Sequence[Completion]], precision: str
) -> list[Logprobs]:
    """One pass serves all the sides, so that a pair shares its prompt."""
    batch = [completion for side in sides for completion in side]
    tokens = token_logprobs(model, [completion.example for completion in batch], precision)
    lengths = tokens.new_tensor([len(completion.example.targets) for completion in batch])
    reference = tokens.new_tensor([completion.reference_logprob for completion in batch])
    sizes = list(map(len, sides))
    parts = (tensor.split(sizes) for tensor in (tokens, lengths, tokens.sum(1), reference))
    return [Logprobs(*side) for side in zip(*parts, strict=True)]

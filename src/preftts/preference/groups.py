"""A prompt's candidates with their codes and scores, and the set that is picked from them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from preftts.data.records import Candidate

# The model's own rendering of the text, the recording, or its rendering of the text without tags.
Origin = Literal["synthetic", "recording", "untagged"]
ORIGINS: tuple[Origin, ...] = get_args(Origin)
# What an objective learns from. Advantages come from online sampling, and the rest from sets.
Signal = Literal["pairs", "scored_pairs", "labels", "advantages"]


@dataclass(frozen=True)
class Member:
    """Strategies read its scores, and training its codes."""

    id: str
    prompt_id: str
    scores: Mapping[str, float | None] = field(default_factory=dict)  # None: it has no reference
    broken: str | None = None  # why
    origin: Origin = "synthetic"
    weight: float = 1.0  # how far its scores or its label are to be trusted
    candidate: Candidate | None = None
    reference_logprob: float | None = None  # of its codes under the starting model, if it is known


@dataclass(frozen=True)
class Group:
    prompt_id: str
    members: Sequence[Member]


@dataclass(frozen=True)
class PreferenceSet:
    prompt_id: str
    chosen: list[str]
    rejected: list[str]
    weights: dict[str, float] = field(default_factory=dict)  # by id, where it is not 1
    # By id and axis, with higher as better. Only an objective that reads scores needs them.
    rewards: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def row(self) -> dict[str, object]:
        return {k: value for k, value in vars(self).items() if value != {}}


@dataclass(frozen=True)
class Rewarded:
    """What online training learns about one candidate of a group."""

    advantage: float
    is_best: bool  # the one that the CE term teaches; a group of broken candidates has none
    logged: Mapping[str, float]  # averaged over the batch


def grouped(members: Iterable[Member]) -> list[Group]:
    by_prompt = defaultdict(list)
    for member in members:
        by_prompt[member.prompt_id].append(member)
    return [Group(prompt_id, by_prompt[prompt_id]) for prompt_id in sorted(by_prompt)]


def member_id(origin: Origin, clip_id: str, prompt_id: str) -> str:
    """It keeps a prompt's candidates, its recording and its untagged rendering apart."""
    return clip_id if origin == "synthetic" else f"{prompt_id}#{origin}"

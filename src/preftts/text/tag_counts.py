"""Precision and recall of each tag."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from preftts.text.alignment import is_tag


@dataclass(frozen=True)
class TagCount:
    said: int
    heard: int
    both: int

    @property
    def precision(self) -> float | None:
        return self.both / self.heard if self.heard else None

    @property
    def recall(self) -> float | None:
        return self.both / self.said if self.said else None

    def __str__(self) -> str:
        shares = (self.precision, self.recall)
        return " / ".join("-" if share is None else f"{100 * share:.0f}" for share in shares)


def count_tags(utterances: Iterable[Sequence[Sequence[str]]]) -> dict[str, TagCount]:
    """From each utterance's reference and transcript tokens. As in PCER, place does not count."""
    said: Counter[str] = Counter()
    heard: Counter[str] = Counter()
    both: Counter[str] = Counter()
    for sides in utterances:
        wanted, found = (Counter(filter(is_tag, side)) for side in sides)
        said.update(wanted)
        heard.update(found)
        both.update(wanted & found)
    return {tag: TagCount(said[tag], heard[tag], both[tag]) for tag in sorted(said | heard)}

"""A reference and a transcript as the words of their closest readings."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from preftts.text.closest import closest
from preftts.text.letters import words
from preftts.text.readings.slots import Slot, told_apart
from preftts.text.readings.texts import read


class Reading(NamedTuple):
    words: list[str]
    # For each gap between the words of the text's first reading, the gap between these words.
    gaps: Sequence[int]


def first_words(text: str, language: str) -> list[str]:
    return [word for slot in read(text, language) for word in words(slot.readings[0])]


def is_plain(text: str, language: str) -> bool:
    return all(slot.is_plain for slot in read(text, language))


def closest_readings(
    reference: str, transcript: str, language: str, sound: Callable[[str], str] = str
) -> list[Reading]:
    """`sound` rewrites letters that should count as equal while the readings are chosen."""
    texts = (reference, transcript)
    if is_plain(reference, language) and is_plain(transcript, language):
        found = (first_words(text, language) for text in texts)
        return [Reading(side, range(len(side) + 1)) for side in found]
    said, heard = (_word_by_word(read(text, language)) for text in texts)
    sides = told_apart(said, heard), told_apart(heard, said)
    letters = ([[sound(r.replace(" ", "")) for r in s.readings] for s in side] for side in sides)
    one, other = map(_Chosen, sides, closest(*letters), strict=True)
    for block in Levenshtein.opcodes(one.letters, other.letters, score_hint=64):
        if block.tag == "equal":
            _share_spaces(one, other, block.src_start, block.dest_start, block.src_end)
    return [one.reading(), other.reading()]


def _word_by_word(slots: Sequence[Slot]) -> list[Slot]:
    return [
        part
        for slot in slots
        for part in (
            [Slot((word,), is_plain=True) for word in words(slot.readings[0])]
            if slot.is_plain
            else [slot]
        )
    ]


class _Chosen:
    """One reading as its letters, and the offsets at which its words part."""

    def __init__(self, slots: list[Slot], picks: list[int]) -> None:
        spoken = [words(slot.readings[pick]) for slot, pick in zip(slots, picks, strict=True)]
        self.letters = "".join(word for part in spoken for word in part)
        self.breaks = {0, *accumulate(len(word) for part in spoken for word in part)}
        self.unwritten: set[int] = set()  # where the spacing is ours, and not the writer's
        self.first_gaps = [0]
        offsets = [0, *accumulate(sum(map(len, part)) for part in spoken)]
        for slot, (start, end) in zip(slots, pairwise(offsets), strict=True):
            self.first_gaps += [end] * len(words(slot.readings[0]))
            if not slot.is_plain:
                self.unwritten.update(range(start, end + 1))

    def reading(self) -> Reading:
        breaks = sorted(self.breaks | {0, len(self.letters)})
        spoken = [self.letters[start:end] for start, end in pairwise(breaks)]
        return Reading(spoken, [bisect_left(breaks, offset) for offset in self.first_gaps])


def _share_spaces(one: _Chosen, other: _Chosen, start: int, other_start: int, end: int) -> None:
    """Digits do not show where their words part, so they part where the other text's do."""
    for here in range(start + 1, end):
        there = here - start + other_start
        if (here in one.breaks) == (there in other.breaks):
            continue
        if there in other.unwritten:
            other.breaks ^= {there}
        elif here in one.unwritten:
            one.breaks ^= {here}

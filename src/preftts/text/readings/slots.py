"""A text as a row of slots, each of which holds the readings of one written form."""

from collections.abc import Iterable, Sequence
from itertools import islice, product
from typing import NamedTuple

MAX_READINGS = 1024  # of one written form; the likeliest come first


class Slot(NamedTuple):
    readings: tuple[str, ...]
    # Readings that leave out what tells two written forms apart: "four fifty" for $4.50 and £4.50.
    loose: frozenset[str] = frozenset()
    is_plain: bool = False  # words as they were written, their spaces included


def phrases(*parts: str | Iterable[str]) -> list[str]:
    """Each way to take one wording from every part."""
    choices = product(*([part] if isinstance(part, str) else part for part in parts))
    return [" ".join(filter(None, choice)) for choice in islice(choices, MAX_READINGS)]


def filled(patterns: Iterable[str], *parts: Iterable[str]) -> list[str]:
    """Each pattern, such as `{0} metres`, with each wording of its parts."""
    choices = islice(product(patterns, *parts), MAX_READINGS)
    return [pattern.format(*choice) for pattern, *choice in choices]


def told_apart(slots: Sequence[Slot], others: Sequence[Slot]) -> list[Slot]:
    """Without the loose readings through which two different written forms would pass as one."""
    shared = set(slots)
    taken = {reading for other in others if other not in shared for reading in other.loose}
    return [
        slot._replace(
            readings=(slot.readings[0], *(r for r in slot.readings[1:] if r not in clash))
        )
        if (clash := slot.loose & taken)
        else slot
        for slot in slots
    ]

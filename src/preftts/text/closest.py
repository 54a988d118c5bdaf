"""Of all the readings of two texts, the pair with the fewest edits between them.

Trying every pair would take time exponential in the number of slots. So that is done only for
short texts. Longer ones are searched for a reading that both share, and failing that are improved
slot by slot, each within a few words of the alignment.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, product
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from preftts.text.alignment import carry

MAX_PAIRS = 4096  # of whole texts' readings that are all tried
MAX_LOCAL_PAIRS = 256  # around one slot, beyond its own readings and the nearest opposite slot's
MAX_OPPOSITE_READINGS = 32
CONTEXT_SLOTS = 4
ROUNDS = 4
STEPS_PER_SLOT = 64  # of the search for a shared reading

Choices = Sequence[Sequence[str]]  # each slot's readings
Picks = list[int]


class _Side(NamedTuple):
    choices: Choices
    picks: Picks

    def parts(self, places: range | None = None) -> list[str]:
        places = range(len(self.choices)) if places is None else places
        return [self.choices[i][self.picks[i]] for i in places]

    def variants(self, places: range, free: Sequence[int]) -> tuple[list[str], list[Sequence[int]]]:
        """The text of `places` under each way to pick for the `free` slots, the present first."""
        orders = [
            [self.picks[i], *(k for k in range(len(self.choices[i])) if k != self.picks[i])]
            for i in free
        ]
        parts = self.parts(places)
        texts, ways = [], list[Sequence[int]](product(*orders))
        for way in ways:
            for place, pick in zip(free, way, strict=True):
                parts[place - places.start] = self.choices[place][pick]
            texts.append("".join(parts))
        return texts, ways

    def open_slots(self, places: range) -> list[int]:
        return [i for i in places if len(self.choices[i]) > 1]


def closest(said: Choices, heard: Choices) -> tuple[Picks, Picks]:
    """The reading picked for each slot of either text. Earlier readings win ties."""
    one, other = _Side(said, [0] * len(said)), _Side(heard, [0] * len(heard))
    if _find_shared(one, other):
        return one.picks, other.picks
    everywhere = range(len(said)), range(len(heard))
    pairs = 1
    for readings in (*said, *heard):
        pairs = min(pairs * len(readings), MAX_PAIRS + 1)
    if pairs <= MAX_PAIRS:
        free = one.open_slots(everywhere[0]), other.open_slots(everywhere[1])
        _pick_best((one, other), everywhere, free)
        return one.picks, other.picks
    best = _edits(one, other), one.picks.copy(), other.picks.copy()
    for _ in range(ROUNDS):
        _improve(one, other)
        _improve(other, one)
        if (edits := _edits(one, other)) >= best[0]:
            break
        best = edits, one.picks.copy(), other.picks.copy()
    return best[1:]


def _edits(one: _Side, other: _Side) -> int:
    return Levenshtein.distance("".join(one.parts()), "".join(other.parts()), score_hint=64)


class _Step(NamedTuple):
    side: int
    place: int
    pick: int
    earlier: _Step | None


def _find_shared(*sides: _Side) -> bool:
    """Depth first, the side that is behind taking its next slot. Sets the picks if it succeeds."""
    ends = tuple(len(side.choices) for side in sides)
    # A state: each side's next slot, the side that is ahead, and the letters that it is ahead by.
    stack: list[tuple[tuple[int, ...], int, str, _Step | None]] = [((0, 0), 0, "", None)]
    seen = set()
    for _ in range(STEPS_PER_SLOT * (sum(ends) + 1)):
        if not stack:
            break
        places, leader, ahead, step = stack.pop()
        if places == ends and not ahead:
            while step:
                sides[step.side].picks[step.place], step = step.pick, step.earlier
            return True
        turn = 1 - leader if ahead else int(places[0] == ends[0])
        if (places, leader, ahead) in seen or places[turn] == ends[turn]:
            continue
        seen.add((places, leader, ahead))
        onward = (places[0] + (turn == 0), places[1] + (turn == 1))
        for pick, reading in reversed(list(enumerate(sides[turn].choices[places[turn]]))):
            if reading.startswith(ahead):
                state = turn, reading[len(ahead) :]
            elif ahead.startswith(reading):
                state = leader, ahead[len(reading) :]
            else:
                continue
            stack.append((onward, *state, _Step(turn, places[turn], pick, step)))
    return False


def _improve(one: _Side, other: _Side) -> None:
    """Pick anew for each slot of `one`, together with the open slots nearest to it."""
    parts, other_parts = one.parts(), other.parts()
    starts, other_starts = ([0, *accumulate(map(len, side))] for side in (parts, other_parts))
    facing = [
        bisect_left(other_starts, offset)
        for offset in carry(starts, "".join(parts), "".join(other_parts))
    ]
    facing[-1] = len(other_parts)
    for place in one.open_slots(range(len(parts))):
        near = range(max(place - CONTEXT_SLOTS, 0), min(place + CONTEXT_SLOTS + 1, len(parts)))
        opposite = range(facing[near.start], facing[near.stop])
        if "".join(one.parts(near)) == "".join(other.parts(opposite)):
            continue
        rivals = [(abs(i - facing[place]), 1, i) for i in other.open_slots(opposite)]
        rivals += [(abs(i - place), 0, i) for i in one.open_slots(near) if i != place]
        free: tuple[list[int], list[int]] = ([place], [])
        pairs = len(one.choices[place])
        for _, side, index in sorted(rivals):
            count = len((one, other)[side].choices[index])
            is_needed = side and not free[1] and count <= MAX_OPPOSITE_READINGS
            if is_needed or pairs * count <= MAX_LOCAL_PAIRS:
                free[side].append(index)
                pairs *= count
        _pick_best((one, other), (near, opposite), free)


def _pick_best(sides: Sequence[_Side], places: Sequence[range], free: Sequence[list[int]]) -> None:
    (texts, ways), (other_texts, other_ways) = map(_Side.variants, sides, places, free, strict=True)
    edits = process.cdist(texts, other_texts, scorer=Levenshtein.distance)
    row, column = divmod(int(edits.argmin()), len(other_texts))
    for side, slots, way in zip(sides, free, (ways[row], other_ways[column]), strict=True):
        for place, pick in zip(slots, way, strict=True):
            side.picks[place] = pick

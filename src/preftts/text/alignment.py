"""The edit distance behind every error rate, and places carried across an alignment."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein, Postfix, Prefix


class Errors(NamedTuple):
    edits: float
    length: float  # the reference's summed cost

    @property
    def rate(self) -> float:
        """Against an empty reference, each edit counts in full."""
        return self.edits / (self.length or 1)


@lru_cache(maxsize=2**16)
def is_tag(token: str) -> bool:
    return token.startswith("[") and token.endswith("]")


def align(reference: Sequence[str], hypothesis: Sequence[str], w_nv: float = 1) -> Errors:
    """The cheapest edits. A tag costs `w_nv`, any other token 1, a substitution the larger."""
    if w_nv == 1:
        return Errors(Levenshtein.distance(reference, hypothesis), len(reference))
    tags = list(filter(is_tag, reference))
    length = len(reference) - len(tags) + w_nv * len(tags)
    if reference == hypothesis:
        return Errors(0, length)
    edits = Levenshtein.editops(reference, hypothesis).as_list()
    on_tags = sum(
        (kind != "insert" and is_tag(reference[said]))  # type: ignore[misc]  # a wrong stub
        or (kind != "delete" and is_tag(hypothesis[heard]))
        for kind, said, heard in edits
    )
    # An alignment with both the fewest edits and the fewest on tags is the cheapest.
    if w_nv > 1 and on_tags == Levenshtein.distance(tags, list(filter(is_tag, hypothesis))):
        return Errors(len(edits) - on_tags + w_nv * on_tags, length)
    return Errors(_weighted_distance(reference, hypothesis, w_nv), length)


def _weighted_distance(reference: Sequence[str], hypothesis: Sequence[str], w_nv: float) -> float:
    said = [(token, w_nv if is_tag(token) else 1) for token in reference]
    heard = [(token, w_nv if is_tag(token) else 1) for token in hypothesis]
    # These costs obey the triangle inequality, so equal ends are best left matched.
    start = Prefix.similarity(reference, hypothesis)
    end = Postfix.similarity(reference[start:], hypothesis[start:])
    said, heard = said[start : len(said) - end], heard[start : len(heard) - end]
    row: list[float] = [0]
    for _, cost in heard:
        row.append(row[-1] + cost)
    for token, cost in said:
        above, row = row, [row[0] + cost]
        for (other, other_cost), diagonal, up in zip(heard, above, above[1:], strict=False):
            swap = 0 if token == other else max(cost, other_cost)
            row.append(min(diagonal + swap, up + cost, row[-1] + other_cost))
    return row[-1]


def carry(places: Sequence[int], source: Sequence[str], target: Sequence[str]) -> list[int]:
    """Where each gap between the items of `source` falls in a similar `target`."""
    if source == target:
        return list(places)
    gaps = [0] * (len(source) + 1)
    for block in Levenshtein.opcodes(source, target):
        for offset in range(block.src_end - block.src_start):
            gaps[block.src_start + offset] = min(block.dest_start + offset, block.dest_end)
    gaps[0], gaps[-1] = 0, len(target)
    return [gaps[place] for place in places]

"""A subset of a tagged corpus that favours rare tags."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from preftts.common.hashing import seed_for


def rare_tags_first(tags: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Every id, in an order whose every beginning has tags as even as the corpus allows.

    Each turn goes to the tag that has come least often. Utterances without tags come last.
    """
    shuffled = sorted(tags, key=seed_for)
    waiting = defaultdict(list)
    for name in shuffled:
        for tag in set(tags[name]):
            waiting[tag].append(name)
    rarest_first = sorted(waiting, key=lambda tag: (len(waiting[tag]), tag))
    counts: Counter[str] = Counter()
    taken = set()
    while open_tags := [tag for tag in rarest_first if waiting[tag]]:
        name = waiting[min(open_tags, key=counts.__getitem__)].pop()
        if name not in taken:
            taken.add(name)
            counts.update(tags[name])
            yield name
    yield from (name for name in shuffled if name not in taken)


def select_hours(
    tags: Mapping[str, Sequence[str]], seconds: Mapping[str, float], hours: float
) -> list[str]:
    """The fewest ids, rare tags first, that last `hours`; all of them if they last less."""
    selected, total = [], 0.0
    for name in rare_tags_first(tags):
        if total >= 3600 * hours:
            break
        selected.append(name)
        total += seconds[name]
    return selected

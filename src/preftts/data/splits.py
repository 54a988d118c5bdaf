"""Disjoint splits and stable shards."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate

from preftts.common.hashing import seed_for
from preftts.data.records import SPLITS, Split, Utterance
from preftts.text.text_key import text_key

HASH_BUCKETS = 10**9


def spoken_text(utterance: Utterance) -> str:
    return text_key(utterance.prompt.text, utterance.prompt.language)


def split_problems(utterances: Sequence[Utterance]) -> list[str]:
    """A problem for each row whose split is unknown, or whose text also stands in another.

    Train and preference may share texts; dev and test share none with any other split.
    """
    first: dict[str, Utterance] = {}
    problems = []
    for utterance in utterances:
        if utterance.split is None or not utterance.prompt.text:
            continue
        if utterance.split not in SPLITS:
            problems.append(f"{utterance.where}: split must be one of {', '.join(SPLITS)}")
            continue
        earlier = first.setdefault(spoken_text(utterance), utterance)
        splits = {earlier.split, utterance.split}
        if len(splits) > 1 and splits != {"train", "preference"}:
            problems.append(
                f"{utterance.where}: this {utterance.split} text is also in "
                f"{earlier.split} at {earlier.where}"
            )
    return problems


def assign_splits(
    utterances: Sequence[Utterance], shares: Mapping[Split, float]
) -> dict[str, list[Utterance]]:
    """Rows keep their own `split`. The rest follow their text, so equal texts stay together."""
    named = {spoken_text(utterance): utterance.split for utterance in utterances if utterance.split}
    bounds = list(accumulate(shares.get(split, 0.0) for split in SPLITS))
    splits: dict[str, list[Utterance]] = {split: [] for split in SPLITS}
    for utterance in utterances:
        if not (split := utterance.split):
            text = spoken_text(utterance)
            point = seed_for("split", text) % HASH_BUCKETS / HASH_BUCKETS * bounds[-1]
            split = named.get(text) or SPLITS[bisect_right(bounds, point)]
            if split == "train" and not utterance.recording:
                split = "preference"  # a text alone teaches nothing in train
        splits[split].append(utterance)
    return splits


def shard_slices(ids: Sequence[str], size: int) -> list[slice]:
    """Runs of about `size` rows, each ending at a row that is picked by its id.

    Appending rows changes the last shard alone, and removing one changes only shards near it.
    """
    shortest, longest = (size + 1) // 2, size + size // 2
    slices, start = [], 0
    while len(ids) - start > longest:
        last = min(range(start + shortest - 1, start + longest), key=lambda i: seed_for(ids[i]))
        slices.append(slice(start, last + 1))
        start = last + 1
    return [*slices, slice(start, len(ids))] if ids else []

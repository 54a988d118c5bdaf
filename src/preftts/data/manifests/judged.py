"""Rows that hold a model's clips with a judgement, as opposed to recordings."""

from collections import defaultdict
from collections.abc import Sequence

from preftts.data.json_lines import Row
from preftts.data.records import Utterance

SIDES = ("chosen", "rejected")
LABELS = dict.fromkeys(("good", "chosen", "true", "1"), True)
LABELS |= dict.fromkeys(("bad", "rejected", "false", "0"), False)


def is_pair(row: Row) -> bool:
    return any(row.get(side) not in (None, "") for side in SIDES)


def judged_rows_notice(rows: Sequence[Utterance]) -> str | None:
    """What the rows are and where they belong, if they are candidates or preferences."""
    found = [(row, "chosen and rejected clips") for row in rows if _names_both_sides(row.row)]
    found += [
        (row, "clips with good and bad labels")
        for row in rows
        if str(row.row.get("label")).lower() in ("good", "bad")
    ]
    takes = defaultdict(list)
    for row in rows:
        if row.audio or row.row.get("codes"):
            takes[row.prompt.text, row.prompt.speaker, str(row.row.get("prompt_id"))].append(row)
    found += [(own[1], "candidates, several to a prompt") for own in takes.values() if _vie(own)]
    if not found:
        return None
    row, what = found[0]
    return (
        f"{row.where}: these rows are {what}, not recordings. To train on them, name this file in "
        "an arm's `preferences`. In data.manifest, each text stands with its recording or with none"
    )


def _names_both_sides(row: Row) -> bool:
    return all(isinstance(row.get(side), str | list | dict) and row[side] for side in SIDES)


def _vie(takes: Sequence[Utterance]) -> bool:
    """A speaker may have recorded one text twice, so it takes a field that only candidates have."""
    first = takes[0]
    has_prompt = first.row.get("prompt_id") not in (None, "")
    is_sampled = "codes" in first.row or len({str(take.row.get("system")) for take in takes}) > 1
    return len(takes) > 1 and (has_prompt or is_sampled)

"""Groups from rows that hold scores."""

import math
from collections.abc import Iterable

from preftts.common.errors import InputError, raise_problems
from preftts.data.json_lines import Entry, Row, name_field, parse_entries, repeated_ids
from preftts.preference.groups import ORIGINS, Group, Member, Origin, grouped
from preftts.preference.rule import COMPOSITE, PairRule
from preftts.scoring.faults.names import FAULTS
from preftts.scoring.metrics.built_in import BEST_MOS, NV_CER, WORST_MOS


def read_groups(origin: object, entries: Iterable[Entry], rule: PairRule) -> list[Group]:
    found, problems = parse_entries(origin, entries, lambda row, at: (parse_member(row, rule), at))
    # Candidates of different prompts may share an id, such as their number.
    names = ((f"{member.prompt_id}/{member.id}", where) for member, where in found)
    raise_problems(problems + repeated_ids(names))
    return grouped(member for member, _ in found)


def parse_member(row: Row, rule: PairRule) -> Member:
    candidate_id, prompt_id = name_field(row, "id"), name_field(row, "prompt_id")
    if candidate_id is None or prompt_id is None:
        raise InputError("id and prompt_id are both needed")
    scores = {}
    for metric in rule.read_metrics:
        if (name := metric.name) not in row:
            raise InputError(f"{name} is missing: score it, or name the metrics to use")
        value = scores[name] = row[name]
        is_number = type(value) in (int, float) and math.isfinite(value)
        if not is_number and (value is not None or not metric.lacking):
            raise InputError(f"{name} must be a finite number, not {value!r}")
    if COMPOSITE.name in rule.axes:
        if (mos := scores[rule.quality_metric.name]) is None:
            raise InputError(f"{rule.quality} must be a finite number, not None")
        quality = (mos - WORST_MOS) / (BEST_MOS - WORST_MOS)
        scores[COMPOSITE.name] = scores[NV_CER.name] - rule.quality_weight * quality
    origin: Origin = row.get("origin") or "synthetic"
    if origin not in ORIGINS:
        if len(rule.origins) > 1:
            raise InputError(f"origin must be one of {', '.join(ORIGINS)}, not {origin!r}")
        origin = "synthetic"  # a field of the user's own
    return Member(candidate_id, prompt_id, scores, _broken(row, rule), origin)


def _broken(row: Row, rule: PairRule) -> str | None:
    reason = row.get("broken")
    if reason in FAULTS:  # it is only the first, and the rule may let that one pass
        found = [reason, *(row["faults"] if isinstance(row.get("faults"), list) else [])]
        reason = next((fault for fault in found if fault in rule.faults), None)
    if reason:
        return reason if isinstance(reason, str) else "marked as broken"
    return "truncated" if row.get("truncated") is True else None

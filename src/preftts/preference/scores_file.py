"""Reading scored candidates from rows of JSON."""

import math
from pathlib import Path

from preftts.data.json_lines import Row, name_field, read_rows, repeated_ids
from preftts.errors import InputError, raise_problems
from preftts.preference.records import FAULTS, ORIGINS, Origin, PairRule, Scored

MAY_BE_NULL = ("sim", "f0_rmse")  # the reference had no speech
WORST_OPINION, BEST_OPINION = 1, 5


def read_scores(path: Path, rule: PairRule) -> list[Scored]:
    records, problems = read_rows(path, lambda row, where: (parse_scored(row, rule), where))
    # Candidates of different prompts may share an id, such as their number.
    names = ((f"{scored.prompt_id}/{scored.id}", where) for scored, where in records)
    raise_problems(problems + repeated_ids(names))
    return [scored for scored, _ in records]


def parse_scored(row: Row, rule: PairRule) -> Scored:
    candidate_id, prompt_id = name_field(row, "id"), name_field(row, "prompt_id")
    if candidate_id is None or prompt_id is None:
        raise InputError("id and prompt_id are both needed")
    scores = {}
    for metric in rule.measures:
        if metric not in row:
            raise InputError(f"{metric} is missing: score it, or name the metrics to use")
        value = scores[metric] = row[metric]
        is_number = type(value) in (int, float) and math.isfinite(value)
        if not is_number and (value is not None or metric not in MAY_BE_NULL):
            raise InputError(f"{metric} must be a finite number, not {value!r}")
    if "composite" in rule.metrics:
        quality = (scores[rule.quality] - WORST_OPINION) / (BEST_OPINION - WORST_OPINION)
        scores["composite"] = scores["nv_cer"] - rule.quality_weight * quality
    origin: Origin = row.get("origin") or "synthetic"
    if origin not in ORIGINS:
        if len(rule.origins) > 1:
            raise InputError(f"origin must be one of {', '.join(ORIGINS)}, not {origin!r}")
        origin = "synthetic"  # a field of the user's own
    return Scored(candidate_id, prompt_id, scores, _broken(row, rule), origin)


def _broken(row: Row, rule: PairRule) -> str | None:
    reason = row.get("broken")
    if reason in FAULTS:  # it is only the first, and the rule may let that one pass
        found = [reason, *(row["faults"] if isinstance(row.get("faults"), list) else [])]
        reason = next((fault for fault in found if fault in rule.faults), None)
    if reason:
        return reason if isinstance(reason, str) else "marked as broken"
    return "truncated" if row.get("truncated") is True else None

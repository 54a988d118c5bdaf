"""Reading scored candidates from rows of JSON."""

import math
from pathlib import Path

from preftts.data.json_lines import Row, name_field, read_rows, repeated_ids
from preftts.errors import InputError, raise_problems
from preftts.preference.records import PairRule, Scored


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
    for metric in (*rule.metrics, *(["cer"] if rule.is_gated else [])):
        if metric not in row:
            raise InputError(f"{metric} is missing: score it, or name the metrics to use")
        value = scores[metric] = row[metric]
        is_number = type(value) in (int, float) and math.isfinite(value)
        if not is_number and (value is not None or metric == "cer"):
            raise InputError(f"{metric} must be a finite number, not {value!r}")
    broken = "truncated" if row.get("truncated") is True else None
    if row.get("broken"):
        broken = row["broken"] if isinstance(row["broken"], str) else "marked as broken"
    return Scored(candidate_id, prompt_id, scores, broken)

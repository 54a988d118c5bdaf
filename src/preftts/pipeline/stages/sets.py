"""Build one arm's preference sets from the scores of all shards."""

import json
from collections.abc import Iterator

from pydantic import TypeAdapter

from preftts.data.json_lines import encode_rows
from preftts.pipeline import formats
from preftts.pipeline.job import Job
from preftts.pipeline.origins import member_id, role
from preftts.preference.records import PairRule, Scored
from preftts.preference.scores_file import parse_scored
from preftts.preference.sets import select
from preftts.text.alignment import align


def sets(job: Job) -> None:
    rule = TypeAdapter(PairRule).validate_python(job.params["rule"])
    selection = select(
        scored_candidates(job, rule, job.params["candidates"]), rule, job.params["min_sets"]
    )
    print(selection.summary())
    (job.out / "sets.jsonl").write_bytes(encode_rows(map(vars, selection.sets)))
    counts = vars(selection) | {"sets": len(selection.sets)}
    (job.out / "counts.json").write_text(json.dumps(counts, indent=1))


def scored_candidates(
    job: Job, rule: PairRule, first: int | None, prefix: str = ""
) -> Iterator[Scored]:
    """`first` keeps so many of each prompt's candidates, as if only those had been sampled."""
    for origin in rule.origins:
        for row in formats.read_rows(job.inputs[prefix + role("scores", origin)], "scores"):
            if first and origin == "synthetic" and int(row["id"].rpartition("#")[2]) >= first:
                continue
            row |= {"id": member_id(origin, row["id"], row["prompt_id"]), "origin": origin}
            if rule.w_nv != 1:
                row["nv_cer"] = align(row["said"], row["heard"], rule.w_nv).rate
            yield parse_scored(row, rule)

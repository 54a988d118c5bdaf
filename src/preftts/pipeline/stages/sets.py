"""Build one arm's preference sets from the scores of all shards."""

import json

from pydantic import TypeAdapter

from preftts.data.json_lines import encode_rows
from preftts.pipeline import formats
from preftts.pipeline.job import Job
from preftts.preference.records import PairRule
from preftts.preference.scores_file import parse_scored
from preftts.preference.sets import select


def sets(job: Job) -> None:
    rule = TypeAdapter(PairRule).validate_python(job.params["rule"])
    scored = (parse_scored(row, rule) for row in formats.read_rows(job.inputs["scores"], "scores"))
    selection = select(scored, rule, job.params["min_sets"])
    print(selection.summary())
    (job.out / "sets.jsonl").write_bytes(encode_rows(map(vars, selection.sets)))
    counts = vars(selection) | {"sets": len(selection.sets)}
    (job.out / "counts.json").write_text(json.dumps(counts, indent=1))

"""Choose the checkpoint of one arm that `export` offers, from its development scores."""

import json

import pandas as pd

from preftts.evaluation import render
from preftts.evaluation.choice import choose_checkpoint
from preftts.evaluation.tables import build_table, measured
from preftts.pipeline import formats
from preftts.pipeline.job import Job


def choose(job: Job) -> None:
    counts, goals, guard = dict(job.params["rows"]), job.params["goals"], job.params["guard"]
    scores = {
        row: pd.DataFrame(formats.read_rows(job.inputs[f"scores:{row}"], "scores"))
        for row in counts
    }
    goals = measured(scores["start"], goals) or [guard]
    table = build_table(scores, list(dict.fromkeys([guard, *goals, "broken"])))
    chosen = choose_checkpoint(table, goals, [guard, "broken"])
    verdict = (
        f"`{chosen}` is chosen."
        if chosen
        else "Every checkpoint makes more errors or more broken clips than its starting model."
    )
    text = f"On {table.prompts} development prompts:\n\n{render.means_as_markdown(table)}"
    (job.out / "report.md").write_text(f"{text}\n\n{verdict}\n", "utf-8")
    (job.out / "choice.json").write_text(json.dumps({"checkpoint": counts.get(chosen)}))

"""Choose the checkpoint of one arm that `export` offers, from its development scores."""

import json

import pandas as pd

from preftts.evaluation import render
from preftts.evaluation.choice import choose_checkpoint
from preftts.evaluation.drift import guard_notes
from preftts.evaluation.tables import build_table, measured, with_guards
from preftts.pipeline import formats
from preftts.pipeline.job import Job


def choose(job: Job) -> None:
    counts, goals, guard = dict(job.params["rows"]), job.params["goals"], job.params["guard"]
    scores = {
        row: pd.DataFrame(formats.read_rows(job.inputs[f"scores:{row}"], "scores"))
        for row in counts
    }
    goals = measured(scores["start"], goals) or [guard]
    table = build_table(scores, with_guards([guard, *goals]))
    chosen = choose_checkpoint(table, goals, [guard, "broken"])
    verdict = (
        f"`{chosen}` is chosen."
        if chosen
        else "Every checkpoint makes more errors or more broken clips than its starting model."
    )
    parts = [
        f"On {table.prompts} development prompts:",
        render.means_as_markdown(table),
        *guard_notes(scores),
        verdict,
    ]
    (job.out / "report.md").write_text("\n\n".join(parts) + "\n", "utf-8")
    (job.out / "choice.json").write_text(json.dumps({"checkpoint": counts.get(chosen)}))

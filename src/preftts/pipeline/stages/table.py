"""Write one table in every format."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from preftts.evaluation.drift import guard_notes
from preftts.evaluation.papers import PAPER_TABLES
from preftts.evaluation.plots import plot_by_step, plot_scatter, plot_sweeps
from preftts.evaluation.render import scorer_notes
from preftts.evaluation.table_files import write_table
from preftts.evaluation.tables import Summary, build_table, with_guards
from preftts.pipeline import formats
from preftts.pipeline.job import Job
from preftts.text.error_rates import TAG_RATES
from preftts.text.tag_counts import count_tags

PROMPTS = {
    "all": "",
    "single_tag": ", those with one tag",
    "multi_tag": ", those with several tags",
}


def table(job: Job) -> None:
    name, paper = job.params["name"], PAPER_TABLES.get(job.params["paper"])
    scores = {
        row: pd.DataFrame(formats.read_rows(job.inputs[f"scores:{row}"], "scores"))
        for row in job.params["rows"]
    }
    baseline = job.inputs[f"scores:{job.params['rows'][0]}"]
    within = {
        metric: {row["prompt_id"] for row in formats.read_rows(baseline[:shards], "scores")}
        for metric, shards in job.params["shards"].items()
    }
    built = build_table(scores, with_guards(job.params["metrics"]), within)
    tags = {}
    if "pcer" in built.metrics:
        for row, frame in scores.items():
            asked = frame[frame["prompt_id"].isin(within.get("pcer", frame["prompt_id"]))]
            tags[row] = count_tags(asked[["said", "heard"]].to_numpy())
    write_table(job.out, name, Summary(built, _notes(job) + guard_notes(scores)), paper, tags)
    if job.params["sweeps"]:
        plot_sweeps(built, dict(job.params["sweeps"]), job.out / f"{name}.png")
    if job.params["curves"]:
        unit = " or ".join(job.params["units"])
        plot_by_step(built, job.params["curves"], unit, job.out / f"{name}.png")
    if job.params["scatter"]:
        across, up = job.params["scatter"]
        plot_scatter(built, across, up, job.out / f"{name}.png")


def _notes(job: Job) -> list[str]:
    scoring, metrics = job.params["scoring"], job.params["metrics"]
    notes = [
        f"Prompts: the {job.params['split']} split{PROMPTS[job.params['prompts']]}. "
        f"Judged by `{scoring['judge']}`; rewarded by `{scoring['reward']}`."
    ]
    if scoring["tag_judge"] and set(TAG_RATES) & set(metrics):
        notes.append(f"Tags are judged by `{scoring['tag_judge']}`.")
    notes += scorer_notes(metrics, job.params["rule"], scoring["speaker"], scoring["pitch"])
    if scoring["precision"] != "float32":
        notes.append(f"Scorers ran in {scoring['precision']} where they and the processor could.")
    if "recordings" in job.params["rows"] and {"sim", "f0_rmse"} & set(metrics):
        notes.append("A recording that is its own reference has SIM 1 and F0 RMSE 0.")
    return notes + [
        f"`{arm}`: {_account(job.input(f'sets:{arm}'))}{_quality_slot(pairs)}."
        for arm, pairs in job.params["pairs"].items()
    ]


def _quality_slot(pairs: dict[str, Any]) -> str:
    return f"; the composite uses `{pairs['quality']}`" if "composite" in pairs["metrics"] else ""


def _account(sets: Path) -> str:
    counts = json.loads((sets / "counts.json").read_bytes())
    dropped = "".join(f"; {n} dropped as {reason}" for reason, n in counts["dropped"].items())
    return f"{counts['sets']} sets from {counts['prompts']} prompts{dropped}"

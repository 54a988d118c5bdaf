"""Write one table in every format."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from preftts.evaluation import render
from preftts.evaluation.papers import PAPER_TABLES
from preftts.evaluation.plots import plot_by_step, plot_scatter
from preftts.evaluation.tables import build_table
from preftts.evaluation.tag_counts import count_tags
from preftts.pipeline import formats
from preftts.pipeline.job import Job
from preftts.text.error_rates import TAG_RATES

TRACKERS = {
    "harvest": "Harvest, aligned on mel-cepstra, as in ESPnet",
    "dio": "DIO, aligned on MFCCs: cheaper than ESPnet's procedure and not comparable with it",
}
PROMPTS = {
    "all": "",
    "single_tag": ", those with one tag",
    "multi_tag": ", those with several tags",
}
RULES = {
    "nv_paper": "CER is NV-CER without tags: it counts pinyin syllables and whole Latin words.",
    "nv_bench": "NV-CER (their OCER), PCER and CER follow NV-Bench's rule.",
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
    built = build_table(scores, [*job.params["metrics"], "broken"], within)
    tags = {}
    if "pcer" in built.metrics:
        for row, frame in scores.items():
            asked = frame[frame["prompt_id"].isin(within.get("pcer", frame["prompt_id"]))]
            tags[row] = count_tags(asked[["said", "heard"]].to_numpy())
        (job.out / f"{name}.tags.csv").write_text(render.tags_as_csv(tags), "utf-8")
    for suffix, text in {
        "json": render.as_json(built),
        "csv": render.as_csv(built, paper),
        "md": render.as_markdown(built, name, paper, tags, _notes(job)),
        "tex": render.as_latex(built),
    }.items():
        (job.out / f"{name}.{suffix}").write_text(text, "utf-8")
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
    if job.params["rule"] in RULES:
        notes.append(RULES[job.params["rule"]])
    if "sim" in metrics:
        notes.append(f"SIM: `{scoring['speaker']}`.")
    if "f0_rmse" in metrics:
        notes.append(f"F0 RMSE: {TRACKERS[scoring['pitch']]}.")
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

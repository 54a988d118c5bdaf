"""Write one table in every format."""

import json
from pathlib import Path

import pandas as pd

from preftts.evaluation import render
from preftts.evaluation.papers import PAPER_TABLES
from preftts.evaluation.plots import plot_by_step
from preftts.evaluation.tables import build_table
from preftts.pipeline import formats
from preftts.pipeline.job import Job

TRACKERS = {
    "harvest": "Harvest, aligned on mel-cepstra, as in ESPnet",
    "dio": "DIO, aligned on MFCCs: cheaper than ESPnet's procedure and not comparable with it",
}


def table(job: Job) -> None:
    name, paper = job.params["name"], PAPER_TABLES.get(job.params["paper"])
    scores = {
        row: pd.DataFrame(formats.read_rows(job.inputs[f"scores:{row}"], "scores"))
        for row in job.params["rows"]
    }
    built = build_table(scores, [*job.params["metrics"], "broken"])
    for suffix, text in {
        "json": render.as_json(built),
        "csv": render.as_csv(built, paper),
        "md": render.as_markdown(built, name, paper, _notes(job)),
        "tex": render.as_latex(built),
    }.items():
        (job.out / f"{name}.{suffix}").write_text(text, "utf-8")
    if job.params["curves"]:
        plot_by_step(built, job.params["curves"], job.out / f"{name}.png")


def _notes(job: Job) -> list[str]:
    scoring, metrics = job.params["scoring"], job.params["metrics"]
    notes = [
        f"Prompts: the {job.params['split']} split. Judged by `{scoring['judge']}`; "
        f"rewarded by `{scoring['reward']}`."
    ]
    if "sim" in metrics:
        notes.append(f"SIM: `{scoring['speaker']}`.")
    if "f0_rmse" in metrics:
        notes.append(f"F0 RMSE: {TRACKERS[scoring['pitch']]}.")
    if "recordings" in job.params["rows"] and {"sim", "f0_rmse"} & set(metrics):
        notes.append("A recording that is its own reference has SIM 1 and F0 RMSE 0.")
    return notes + [
        f"`{role.removeprefix('sets:')}`: {_account(folders[0])}."
        for role, folders in job.inputs.items()
        if role.startswith("sets:")
    ]


def _account(sets: Path) -> str:
    counts = json.loads((sets / "counts.json").read_bytes())
    dropped = "".join(f"; {n} dropped as {reason}" for reason, n in counts["dropped"].items())
    return f"{counts['sets']} sets from {counts['prompts']} prompts{dropped}"

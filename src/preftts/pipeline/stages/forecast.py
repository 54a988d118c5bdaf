"""The pilot's report: the starting model's scores, the sets that survive, and the run's cost."""

import json
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import torch
from tabulate import tabulate

from preftts.evaluation import render
from preftts.evaluation.drift import guard_notes
from preftts.evaluation.tables import build_table, measured, with_guards
from preftts.pipeline import formats
from preftts.pipeline.config import ArmConfig
from preftts.pipeline.job import Job
from preftts.pipeline.stages.runs import load_model, training_run
from preftts.pipeline.stages.sets import scored_candidates
from preftts.pipeline.store import read_record
from preftts.preference.sets import select
from preftts.training.logprobs import Example
from preftts.training.preference import Member, TrainingSet, train_on_preferences
from preftts.training.settings import Schedule

TIMED_STEPS, TIMED_PAIRS = 3, 4  # a first step warms up


def forecast(job: Job) -> None:
    arms = {name: ArmConfig(**arm) for name, arm in job.params["arms"].items()}
    prompts, pooled, evaluated = (
        formats.count_rows(job.inputs[role], "prompts")
        for role in ("prompts", "pooled", "evaluated")
    )
    selections = {
        name: select(scored_candidates(job, arm.pairs, arm.candidates, f"{name}/"), arm.pairs, 0)
        for name, arm in arms.items()
    }
    shares = {name: len(selection.sets) / prompts for name, selection in selections.items()}
    costs = {
        f"candidates of {pooled} prompts": _scaled(job.inputs["pool_work"], pooled / prompts),
        f"{evaluated} evaluated prompts": _scaled(
            job.inputs["evaluation_work"], evaluated / prompts
        ),
    }
    for name in job.params["runs"].values():
        sets = round(shares[name] * formats.count_rows(job.inputs[f"{name}/prompts"], "prompts"))
        costs[f"training {name}"] = _training_cost(job, arms[name], sets)
    costs["total"] = (sum(c[0] for c in costs.values()), sum(c[1] for c in costs.values()))
    scores = pd.DataFrame(formats.read_rows(job.inputs["judged"], "scores"))
    table = build_table({"start": scores}, with_guards(measured(scores, job.params["metrics"])))
    surviving = [
        [name, f"{shares[name]:.0%}", "; ".join(f"{n}: {why}" for why, n in found.dropped.items())]
        for name, found in selections.items()
    ]
    rows = [[work, seconds / 3600, size / 1e9] for work, (seconds, size) in costs.items()]
    parts = [
        f"The starting model on {prompts} preference prompts:",
        render.means_as_markdown(table),
        *guard_notes({"start": scores}),
        tabulate(surviving, ["Arm", "Prompts with a set", "Dropped"], "github"),
        "The full run, estimated from this pilot, for one job at a time on this hardware. It "
        "leaves out the starting model and the work on recordings.",
        tabulate(rows, ["Work", "Hours", "GB"], "github", floatfmt=".3g"),
    ]
    (job.out / "report.md").write_text("\n\n".join(parts) + "\n", "utf-8")
    (job.out / "forecast.json").write_text(json.dumps({"sets": shares, "costs": costs}, indent=1))


def _scaled(artifacts: Sequence[Path], factor: float) -> tuple[float, float]:
    """The seconds and bytes of this much more of the same work."""
    seconds = size = 0.0
    for folder in artifacts:
        record = read_record(folder)
        assert record  # a job's inputs are verified
        size += sum(file["size"] for file in record["files"].values())
        while record["linked_from"] and (
            twin := read_record(folder.parents[1] / record["linked_from"])
        ):
            record = twin
        seconds += record["seconds"]
    return factor * seconds, factor * size


def _training_cost(job: Job, arm: ArmConfig, sets: int) -> tuple[float, float]:
    """From a few timed steps on the pilot's candidates."""
    model, prompts = load_model(job), formats.read_prompts(job.inputs["prompts"])
    if arm.lora:
        from preftts.training.lora import Adapter

        Adapter(model, arm.lora)
    members = [
        Member(Example.of(model, prompts[candidate.prompt_id], candidate), 0.0)
        for candidate in formats.read_candidates(job.inputs["codes"])
    ]
    pairs, stamps = min(TIMED_PAIRS, arm.schedule.batch_size), []
    train_on_preferences(
        model,
        [TrainingSet(members, members)],
        arm.loss,
        Schedule(1 + TIMED_STEPS, arm.schedule.learning_rate, pairs),
        replace(training_run(replace(job, board=None)), resume_file=None),
        lambda _: stamps.append(time.monotonic()),
    )
    visits = arm.schedule.over(sets).steps * arm.schedule.batch_size if sets else 0
    weights = sum(
        p.numel() * torch.float32.itemsize for p in model.module.parameters() if p.requires_grad
    )
    return (stamps[-1] - stamps[0]) / (TIMED_STEPS * pairs) * visits, weights * len(arm.saved)

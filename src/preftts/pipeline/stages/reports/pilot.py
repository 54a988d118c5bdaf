import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from tabulate import tabulate

from preftts.pipeline.config.sections import ArmConfig
from preftts.pipeline.job import Job
from preftts.pipeline.stage import CodesNode, PromptsNode, Resources, ScoresNode, Stage, stage
from preftts.pipeline.stages.bases.checkpoint import UsesCheckpoint
from preftts.pipeline.stages.bases.members import scored_groups
from preftts.pipeline.store import formats
from preftts.pipeline.store.artifacts import read_record
from preftts.preference.sets import Selection, select
from preftts.scoring.metrics.registry import computable
from preftts.training.settings import PreferenceLoss, Schedule

TIMED_STEPS, TIMED_PAIRS = 3, 4  # a first step warms up
FLOAT32_BYTES = 4

type Cost = tuple[float, float]  # seconds and bytes


@stage("pilot", version=None, resources=Resources(jobs_per_gpu=1))
class Pilot(UsesCheckpoint[Literal["report"]]):
    """The starting model's scores, the sets that survive, and the full run's cost."""

    prompts: Sequence[PromptsNode]
    codes: Sequence[CodesNode]
    judged: Sequence[ScoresNode]
    scores: Mapping[str, Sequence[ScoresNode]]  # by ARM/ORIGIN
    pool_work: Sequence[Stage[object]]  # all that was done for the pilot's prompts
    evaluation_work: Sequence[Stage[object]]
    pooled: Sequence[PromptsNode]  # all that the full run would do the same for
    evaluated: Sequence[PromptsNode]
    trained_on: Mapping[str, Sequence[PromptsNode]]  # by arm
    metrics: list[str]
    arms: dict[str, ArmConfig]
    runs: list[str]  # one arm of those that train alike

    def run(self, job: Job) -> None:
        from preftts.evaluation.tables.drift import guard_notes
        from preftts.evaluation.tables.render import means_as_markdown
        from preftts.evaluation.tables.table import build_table, measured, with_guards

        prompts = formats.count_rows(self.prompts, "prompts")
        selections = {name: self._selection(name) for name in self.arms}
        shares = {name: len(selection.sets) / prompts for name, selection in selections.items()}
        costs, scores = self._costs(job, prompts, shares), formats.read_scores(self.judged)
        metrics = measured(scores, [metric.name for metric in computable(self.metrics)])
        surviving = [
            [name, f"{shares[name]:.0%}", "; ".join(f"{n}: {why}" for why, n in s.dropped.items())]
            for name, s in selections.items()
        ]
        rows = [[work, seconds / 3600, size / 1e9] for work, (seconds, size) in costs.items()]
        parts = [
            f"The starting model on {prompts} preference prompts:",
            means_as_markdown(build_table({"start": scores}, with_guards(metrics))),
            *guard_notes({"start": scores}),
            tabulate(surviving, ["Arm", "Prompts with a set", "Dropped"], "github"),
            "The full run, estimated from this pilot, for one job at a time on this hardware. It "
            "leaves out the starting model, the work on recordings, and arms with `preferences`.",
            tabulate(rows, ["Work", "Hours", "GB"], "github", floatfmt=".3g"),
        ]
        formats.write_report(job.out, parts)
        (job.out / "forecast.json").write_text(
            json.dumps({"sets": shares, "costs": costs}, indent=1)
        )

    def _selection(self, name: str) -> Selection:
        arm = self.arms[name]
        scores = {origin: self.scores[f"{name}/{origin}"] for origin in arm.pairs.origins}
        return select(scored_groups(scores, arm.pairs, arm.candidates), arm.pairs, min_sets=0)

    def _costs(self, job: Job, prompts: int, shares: Mapping[str, float]) -> dict[str, Cost]:
        pooled, evaluated = (
            formats.count_rows(n, "prompts") for n in (self.pooled, self.evaluated)
        )
        costs = {
            f"candidates of {pooled} prompts": _scaled(self.pool_work, pooled / prompts),
            f"{evaluated} evaluated prompts": _scaled(self.evaluation_work, evaluated / prompts),
        }
        for name in self.runs:
            arm, asked = self.arms[name], formats.count_rows(self.trained_on[name], "prompts")
            if arm.loss.is_online:
                seconds, size = self._online_cost(job, arm, asked, prompts)
            else:
                seconds, size = self._training_cost(job, arm, round(shares[name] * asked))
            costs[f"training {name}"] = arm.seeds * seconds, arm.seeds * size
        times, sizes = zip(*costs.values(), strict=True)
        return costs | {"total": (sum(times), sum(sizes))}

    def _online_cost(self, job: Job, arm: ArmConfig, asked: int, prompts: int) -> Cost:
        """A rollout costs what a candidate of the pool does, and half a pair to train on."""
        piloted = formats.count_rows(self.codes, "codes")
        group = arm.candidates or piloted / prompts
        rollouts = arm.schedule.over(asked).steps * arm.schedule.batch_size * group
        seconds, size = self._training_cost(job, arm, asked)
        return seconds * group / 2 + _scaled(self.pool_work, rollouts / piloted)[0], size

    def _training_cost(self, job: Job, arm: ArmConfig, sets: int) -> Cost:
        """From a few timed steps on the pilot's candidates."""
        from preftts.models.lm.teacher_forcing import Example
        from preftts.training.completions import Completion, TrainingSet
        from preftts.training.lora import adapted
        from preftts.training.preference import train_on_preferences

        model, prompts = self.load_model(job), formats.read_prompts(self.prompts)
        adapted(model, arm.lora, seed=0)
        completions = [
            Completion(Example.of(model, prompts[candidate.prompt_id], candidate), 0.0)
            for candidate in formats.read_candidates(self.codes)
        ]
        pairs, stamps = min(TIMED_PAIRS, arm.schedule.batch_size), []
        train_on_preferences(
            model,
            [TrainingSet(completions, completions)],
            arm.loss if arm.loss.takes in ("pairs", "labels") else PreferenceLoss(),
            Schedule(1 + TIMED_STEPS, arm.schedule.learning_rate, pairs),
            replace(job.training_run(precision=self.precision), resume_file=None),
            lambda _: stamps.append(time.monotonic()),
        )
        visits = arm.schedule.over(sets).steps * arm.schedule.batch_size if sets else 0
        weights = sum(p.numel() for p in model.module.parameters() if p.requires_grad)
        seconds = (stamps[-1] - stamps[0]) / (TIMED_STEPS * pairs) * visits
        return seconds, FLOAT32_BYTES * weights * len(arm.saved)


def _scaled(work: Sequence[Stage[object]], factor: float) -> Cost:
    """The cost of this much more of the same work."""
    seconds = size = 0.0
    for node in work:
        record = read_record(node.folder)
        assert record  # a job's inputs are verified
        size += sum(file["size"] for file in record["files"].values())
        while record["linked_from"] and (
            source := read_record(node.folder.parents[1] / record["linked_from"])
        ):
            record = source
        seconds += record["seconds"]
    return factor * seconds, factor * size

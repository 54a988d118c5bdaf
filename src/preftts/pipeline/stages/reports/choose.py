import json
from collections.abc import Mapping, Sequence

from preftts.pipeline.job import Job
from preftts.pipeline.stage import ReportNode, ScoresNode, stage
from preftts.pipeline.store import formats
from preftts.scoring.metrics.registry import computable


@stage("choose", version=None)
class Choose(ReportNode):
    """The checkpoint of one arm that `export` offers, from its development scores."""

    scores: Mapping[str, Sequence[ScoresNode]]  # by row
    rows: list[tuple[str, int]]  # each with its step or epoch; the first is `start`
    goals: list[str]
    guard: str  # the error rate that must not rise
    guards: list[str]  # the user's own, whose drift is reported

    def run(self, job: Job) -> None:
        from preftts.evaluation.tables.choice import choose_checkpoint
        from preftts.evaluation.tables.drift import guard_notes
        from preftts.evaluation.tables.render import means_as_markdown
        from preftts.evaluation.tables.table import build_table, measured, with_guards

        scores = {row: formats.read_scores(self.scores[row]) for row, _ in self.rows}
        signs = {goal.name: goal.sign for goal in computable(self.goals)}
        goals = {m: signs[m] for m in measured(scores["start"], list(signs))} or {self.guard: -1}
        further = computable(self.guards)
        table = build_table(scores, with_guards([self.guard, *goals, *(g.name for g in further)]))
        chosen = choose_checkpoint(table, goals, [self.guard, "broken"])
        verdict = (
            f"`{chosen}` is chosen."
            if chosen
            else "Every checkpoint makes more errors or more broken clips than its starting model."
        )
        parts = [f"On {table.prompts} development prompts:", means_as_markdown(table)]
        formats.write_report(job.out, [*parts, *guard_notes(scores, further), verdict])
        choice = {"checkpoint": dict(self.rows).get(chosen or "")}
        (job.out / "choice.json").write_text(json.dumps(choice))

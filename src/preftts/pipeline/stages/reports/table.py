import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from preftts.evaluation.tables.papers import PAPER_TABLES
from preftts.pipeline.job import Job
from preftts.pipeline.stage import ReportNode, ScoresNode, SetsNode, stage
from preftts.pipeline.store import formats
from preftts.pipeline.store.artifacts import RESULTS, Store
from preftts.scoring.metrics.built_in import COST, PCER
from preftts.scoring.metrics.registry import computable, find_metric, needs_of
from preftts.text.error_rates import Rule
from preftts.text.tag_counts import count_tags

if TYPE_CHECKING:
    import pandas as pd

PROMPTS = {
    "all": "",
    "single_tag": ", those with one tag",
    "multi_tag": ", those with several tags",
}


@dataclass(frozen=True)
class Scorers:
    """As a table's notes name them."""

    judge: str
    reward: str
    tag_judge: str | None
    speaker: str
    pitch: str
    precision: str


@stage("table", version=None)
class Table(ReportNode):
    """One table in every format."""

    scores: Mapping[str, Sequence[ScoresNode]]  # by row
    further_seeds: Mapping[str, Sequence[ScoresNode]]  # by ROW/SEED
    sets: Mapping[str, Sequence[SetsNode]]  # of each arm that has any, its first seed's
    rollouts: dict[str, str]  # by online arm, what it samples
    work: dict[str, list[list[str]]] | None  # by row and seed, the artifacts that made its model
    name: str
    rows: list[str]
    metrics: list[str]
    guards: list[str]  # the user's own
    contrasts: list[tuple[str, str]]
    shards: dict[str, int]  # metrics that are measured on the first shards alone
    split: str
    prompts: str
    rule: Rule
    scoring: Scorers
    composites: dict[str, str]  # by arm, the quality metric in its composite
    paper: str | None
    scatter: tuple[str, str] | None
    sweeps: list[tuple[str, list[tuple[str, float]]]]
    curves: dict[str, list[tuple[int, str]]]  # by arm, each checkpoint with its row
    units: list[str]

    def run(self, job: Job) -> None:
        from preftts.evaluation.tables import plots
        from preftts.evaluation.tables.drift import guard_notes
        from preftts.evaluation.tables.files import write_table
        from preftts.evaluation.tables.table import Summary, build_table, with_guards

        scores = {row: self._scores(row) for row in self.rows}
        within = {
            find_metric(metric).name: set(first["prompt_id"])
            for metric, shards in self.shards.items()
            for first in [formats.read_scores(self.scores[self.rows[0]][:shards])]
        }
        guards = computable(self.guards)
        columns = with_guards(m.name for m in computable(self.metrics))
        watched = [guard.name for guard in guards if guard.name not in columns]
        columns += [*watched, *([COST.name] if self.work else [])]
        built = build_table(scores, columns, within, self.contrasts, watched)
        tags = {}
        for row, frame in scores.items() if PCER.name in built.metrics else ():
            asked = frame[frame["prompt_id"].isin(within.get(PCER.name, frame["prompt_id"]))]
            tags[row] = count_tags(asked[["said", "heard"]].to_numpy())
        summary = Summary(built, self._notes() + guard_notes(scores, guards))
        write_table(job.out, self.name, summary, PAPER_TABLES.get(self.paper or ""), tags)
        figure = job.out / f"{self.name}.png"
        if self.sweeps:
            plots.plot_sweeps(built, dict(self.sweeps), figure)
        if self.curves:
            plots.plot_by_step(built, self.curves, " or ".join(self.units), figure)
        if self.scatter:
            across, up = (find_metric(metric).name for metric in self.scatter)
            plots.plot_scatter(built, across, up, figure)

    def _scores(self, row: str) -> pd.DataFrame:
        import pandas as pd

        from preftts.evaluation.tables.table import SEED

        further = [nodes for key, nodes in self.further_seeds.items() if key.startswith(f"{row}/")]
        runs = []
        for seed, nodes in enumerate([self.scores[row], *further]):
            runs.append(formats.read_scores(nodes).assign(**{SEED: seed}))
            if self.work:
                runs[-1][COST.name] = Store(RESULTS).cpu_seconds(self.work[row][seed]) / 60
        return pd.concat(runs, ignore_index=True)

    def _notes(self) -> list[str]:
        from preftts.evaluation.tables.render import scorer_notes

        scoring, metrics = self.scoring, computable(self.metrics)
        notes = [
            f"Prompts: the {self.split} split{PROMPTS[self.prompts]}. "
            f"Judged by `{scoring.judge}`; rewarded by `{scoring.reward}`."
        ]
        if scoring.tag_judge and any(metric.needs_tags for metric in metrics):
            notes.append(f"Tags are judged by `{scoring.tag_judge}`.")
        notes += scorer_notes(needs := needs_of(metrics), self.rule, scoring.speaker, scoring.pitch)
        if scoring.precision != "float32":
            notes.append(f"Scorers ran in {scoring.precision} where they and the processor could.")
        if "recordings" in self.rows and needs & {"embedding", "contour"}:
            notes.append("A recording that is its own reference has SIM 1 and F0 RMSE 0.")
        if self.work:
            notes.append(
                "CPU minutes are those of one seed's sampling, scoring and training, with its "
                "earlier rounds and all of any pool that it shares."
            )
        accounts = {arm: self._account(arm) for arm in self.sets} | self.rollouts
        return notes + [f"`{arm}`: {account}." for arm, account in accounts.items()]

    def _account(self, arm: str) -> str:
        counts = json.loads((self.sets[arm][0].folder / formats.COUNTS).read_bytes())
        parts = [f"{counts['sets']} sets from {counts['prompts']} prompts"]
        parts += [f"{n} dropped as {reason}" for reason, n in counts["dropped"].items()]
        if quality := self.composites.get(arm):
            parts.append(f"the composite uses `{quality}`")
        return "; ".join(parts)

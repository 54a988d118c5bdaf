"""A table of estimates from each arm's scores."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from preftts.common.errors import InputError
from preftts.evaluation.tables.statistics import Estimate, Values, estimate, holm
from preftts.scoring.metrics.built_in import COST, GUARDS
from preftts.scoring.metrics.registry import describe

MIN_PROMPTS = 2
SEED = "training seed"  # with a space, so that no metric has its name


@dataclass(frozen=True)
class Contrast:
    arm: str
    against: str
    cells: dict[str, Estimate]  # by metric


@dataclass(frozen=True)
class Table:
    rows: dict[str, dict[str, Estimate]]  # by arm, then metric; the first arm is the baseline
    prompts: int
    fewer: dict[str, int]  # the prompts of a metric that was asked of only some
    unmeasured: dict[str, int]  # prompts left out of a metric, for every arm alike
    contrasts: list[Contrast] = field(default_factory=list)
    guards: list[str] = field(default_factory=list)  # the user's own

    @property
    def baseline(self) -> str:
        return next(iter(self.rows))

    @property
    def metrics(self) -> list[str]:
        return list(self.rows[self.baseline])

    @property
    def goals(self) -> list[str]:
        """The metrics that the table is about, without those that every table has."""
        others = with_guards([COST.name, *self.guards])
        return [m for m in self.metrics if m not in others] or self.metrics[:1]

    @property
    def caption(self) -> str:
        fewer = ", ".join(f"{metric} over {count}" for metric, count in self.fewer.items())
        prompts = f"{self.prompts} prompts" + (f" ({fewer})" if fewer else "")
        seeds = sorted({len(row[self.metrics[0]].seeds) for row in self.rows.values()} - {0})
        if not seeds:
            return f"Means over {prompts}, with 95% bootstrap intervals."
        counts = " or ".join(map(str, seeds))
        return f"Means over {prompts} and an arm's {counts} seeds, with 95% intervals over both."


@dataclass(frozen=True)
class Summary:
    table: Table
    notes: list[str]  # on how it was measured

    @property
    def all_notes(self) -> list[str]:
        return self.notes + [
            f"{count} prompts are left out of {metric} in every arm: they have no "
            f"{describe(metric).lacking or 'value'}."
            for metric, count in self.table.unmeasured.items()
        ]


def gain_sign(metric: str) -> int:
    """1 where higher is better, -1 where lower is, and 0 for a guard."""
    return describe(metric).sign


def with_guards(metrics: Iterable[str]) -> list[str]:
    """A table's columns: these, and those that every table has."""
    return list(dict.fromkeys([*metrics, "broken", *GUARDS]))


def measured(scores: pd.DataFrame, metrics: Sequence[str]) -> list[str]:
    """Those that enough prompts have, as texts without recordings may not."""
    return [m for m in metrics if scores.dropna(subset=m)["prompt_id"].nunique() >= MIN_PROMPTS]


def build_table(
    scores: Mapping[str, pd.DataFrame],
    metrics: Sequence[str],
    within: Mapping[str, Collection[str]] | None = None,
    contrasts: Sequence[tuple[str, str]] = (),
    guards: Sequence[str] = (),
) -> Table:
    """Compare arms with the first. A prompt's candidates are not independent, so count as one.

    `within` limits a metric to the prompts with these ids. A column `SEED` tells runs apart.
    """
    by_prompt = {
        (arm, seed): run.assign(broken=run["broken"].notna())
        .astype(dict.fromkeys(metrics, float))
        .groupby("prompt_id")[list(metrics)]
        .mean()
        for arm, frame in scores.items()
        for seed, run in (frame.groupby(SEED) if SEED in frame else [(0, frame)])
    }
    by_metric: dict[str, dict[str, Values]] = {}
    fewer, unmeasured = {}, {}
    for metric in metrics:
        values = pd.DataFrame({run: frame[metric] for run, frame in by_prompt.items()})
        prompts = len(values)
        if within and metric in within:
            values = values[values.index.isin(within[metric])]
        if len(values) < prompts:
            fewer[metric] = len(values)
        measured = values.dropna()
        if len(measured) < MIN_PROMPTS:
            raise InputError(f"{metric} could be measured on {len(measured)} prompts: too few")
        if len(measured) < len(values):
            unmeasured[metric] = len(values) - len(measured)
        by_metric[metric] = {arm: measured[arm].to_numpy().T for arm in scores}

    def cells(arm: str, against: str, names: Sequence[str]) -> dict[str, Estimate]:
        return {m: estimate(by_metric[m][arm], by_metric[m][against]) for m in names}

    rows = {arm: cells(arm, next(iter(scores)), metrics) for arm in scores}
    table = Table(rows, prompts, fewer, unmeasured, guards=list(guards))
    table.contrasts.extend(Contrast(*pair, cells(*pair, table.goals)) for pair in contrasts)
    _correct_for_multiple_tests(table)
    return table


def _correct_for_multiple_tests(table: Table) -> None:
    """The guards stay uncorrected, since that would only make their alarms harder to raise."""
    rows = [*list(table.rows.values())[1:], *(contrast.cells for contrast in table.contrasts)]
    tests = [(row, metric) for row in rows for metric in table.goals]
    for (row, metric), p in zip(tests, holm([row[m].p for row, m in tests]), strict=True):
        row[metric] = replace(row[metric], holm_p=p)

"""A table of estimates from each arm's scores."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from preftts.common.errors import InputError
from preftts.evaluation.tables.statistics import Estimate, estimate
from preftts.scoring.metrics.built_in import GUARDS
from preftts.scoring.metrics.registry import describe

MIN_PROMPTS = 2


@dataclass(frozen=True)
class Table:
    rows: dict[str, dict[str, Estimate]]  # by arm, then metric; the first arm is the baseline
    prompts: int
    fewer: dict[str, int]  # the prompts of a metric that was asked of only some
    unmeasured: dict[str, int]  # prompts left out of a metric, for every arm alike

    @property
    def baseline(self) -> str:
        return next(iter(self.rows))

    @property
    def metrics(self) -> list[str]:
        return list(self.rows[self.baseline])

    @property
    def goals(self) -> list[str]:
        """The metrics that the table is about, without those that every table has."""
        return [m for m in self.metrics if m not in with_guards([])] or self.metrics[:1]

    @property
    def caption(self) -> str:
        fewer = ", ".join(f"{metric} over {count}" for metric, count in self.fewer.items())
        prompts = f"{self.prompts} prompts" + (f" ({fewer})" if fewer else "")
        return f"Means over {prompts}, with 95% bootstrap intervals."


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
) -> Table:
    """Compare arms with the first. A prompt's candidates are not independent, so count as one.

    `within` limits a metric to the prompts with these ids.
    """
    by_prompt = {
        arm: frame.assign(broken=frame["broken"].notna())
        .astype(dict.fromkeys(metrics, float))
        .groupby("prompt_id")[list(metrics)]
        .mean()
        for arm, frame in scores.items()
    }
    rows: dict[str, dict[str, Estimate]] = {arm: {} for arm in scores}
    fewer, unmeasured = {}, {}
    for metric in metrics:
        values = pd.DataFrame({arm: frame[metric] for arm, frame in by_prompt.items()})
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
        for arm, row in rows.items():
            row[metric] = estimate(measured[arm].to_numpy(), measured.iloc[:, 0].to_numpy())
    return Table(rows, prompts, fewer, unmeasured)

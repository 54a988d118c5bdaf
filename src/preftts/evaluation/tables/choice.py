"""Which of an arm's checkpoints to ship."""

from collections.abc import Mapping, Sequence

import pandas as pd

from preftts.evaluation.tables.statistics import Estimate
from preftts.evaluation.tables.table import Table

COLLAPSE = 0.1  # a rise in a rate that counts even where a few prompts cannot prove it


def choose_checkpoint(table: Table, goals: Mapping[str, int], guards: Sequence[str]) -> str | None:
    """The best sum of ranks on `goals`, among the rows that do no harm on `guards`.

    `goals` has 1 for a metric whose higher values are better, and otherwise -1. The table's
    baseline is the starting model. A tie goes to the earlier row.
    """
    gains = {
        name: [sign * row[goal].change.mean for goal, sign in goals.items()]
        for name, row in table.rows.items()
        if name != table.baseline and not any(_is_harmed(row[guard]) for guard in guards)
    }
    return str(pd.DataFrame(gains).rank(axis="columns").sum().idxmax()) if gains else None


def _is_harmed(rate: Estimate) -> bool:
    return rate.change.low > 0 or rate.change.mean > COLLAPSE

"""What a report shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from preftts.evaluation.lineup import Item
from preftts.evaluation.tables.papers import PaperTable
from preftts.evaluation.tables.table import Summary


@dataclass(frozen=True)
class Training:
    history: pd.DataFrame
    evaluated: Sequence[tuple[int, str]]  # steps, each with its row of the table
    # The sets, the prompts, and those that were dropped by reason. An online arm has none.
    account: Mapping[str, Any] | None


@dataclass(frozen=True)
class Comparison:
    name: str
    summary: Summary
    scores: Mapping[str, pd.DataFrame]  # by system, a row for each clip
    items: Sequence[Item]
    paper: PaperTable | None = None
    figure: bytes | None = None  # the table's own plot, as PNG
    trainings: Mapping[str, Training] = field(default_factory=dict)
    pool: pd.DataFrame | None = None  # scores of the candidates that the sets came from

    @property
    def metrics(self) -> list[str]:
        return self.summary.table.goals

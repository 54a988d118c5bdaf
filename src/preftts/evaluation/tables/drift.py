"""Arms whose guard metrics have moved away from the recordings'."""

from collections.abc import Mapping

import pandas as pd

from preftts.evaluation.tables.render import number, page_scale
from preftts.scoring.metrics.built_in import GUARDS, RECORDED_GUARDS

DRIFT = 0.1  # of the recordings' value


def guard_notes(scores: Mapping[str, pd.DataFrame]) -> list[str]:
    """The recordings' values, and each arm that has drifted. The first arm is the baseline.

    An arm has drifted if it is further than the baseline from the recordings, by more than DRIFT.
    Without recordings, the baseline stands in for them.
    """
    baseline, first = next(iter(scores.items()))
    columns = list(RECORDED_GUARDS.values())
    recorded = first.reindex(columns=["prompt_id", *columns]).dropna()
    prompts = (recorded if len(recorded) else first)["prompt_id"]
    means = {arm: _means(frame[frame["prompt_id"].isin(prompts)]) for arm, frame in scores.items()}
    start, notes = means[baseline], []
    anchor = start
    if len(recorded):
        anchor = _means(recorded.rename(columns=dict(zip(columns, GUARDS, strict=True))))
        values = ", ".join(_shown(guard, anchor[guard], named=True) for guard in GUARDS)
        notes.append(f"The recordings have {values}.")
    for arm, own in means.items():
        moves = [
            f"{_shown(guard, own[guard], named=True)} against {_shown(guard, start[guard])}"
            for guard, usual in anchor.items()
            if abs(own[guard] - usual) - abs(start[guard] - usual) > DRIFT * usual
        ]
        if moves:
            away = "the recordings, compared with " if len(recorded) else ""
            notes.append(f"`{arm}` has drifted from {away}`{baseline}`: {', '.join(moves)}.")
    return notes


def _means(frame: pd.DataFrame) -> dict[str, float]:
    return dict(frame.groupby("prompt_id")[list(GUARDS)].mean().mean())


def _shown(guard: str, value: float, named: bool = False) -> str:
    return f"`{guard}` " * named + number(guard, value) + "%" * (page_scale(guard) == 100)

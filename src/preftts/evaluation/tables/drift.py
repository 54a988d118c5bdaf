"""Arms whose guard metrics have moved away from the recordings' or the starting model's."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from preftts.evaluation.tables.render import number, page_scale
from preftts.scoring.metrics.built_in import GUARDS, RECORDED_GUARDS
from preftts.scoring.metrics.metric import Metric

DRIFT = 0.1  # of the value that a guard is held to


def guard_notes(scores: Mapping[str, pd.DataFrame], further: Sequence[Metric] = ()) -> list[str]:
    """The recordings' values, and each arm that has drifted. The first arm is the baseline.

    An arm has drifted if it is further than the baseline from the recordings, by more than DRIFT.
    Without recordings, and on the `further` guards, the baseline stands in for them.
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
            _move(guard, own[guard], start[guard])
            for guard, usual in anchor.items()
            if abs(own[guard] - usual) - abs(start[guard] - usual) > DRIFT * usual
        ]
        if moves:
            away = "the recordings, compared with " if len(recorded) else ""
            notes.append(f"`{arm}` has drifted from {away}`{baseline}`: {', '.join(moves)}.")
        if moves := list(_moves_from(first, scores[arm], further)):
            notes.append(f"`{arm}` has drifted from `{baseline}`: {', '.join(moves)}.")
    return notes


def _moves_from(first: pd.DataFrame, own: pd.DataFrame, guards: Sequence[Metric]) -> Iterator[str]:
    """A guard that has a better side may move towards it."""
    for guard in guards:
        start, now = (_means(frame, [guard.name])[guard.name] for frame in (first, own))
        if abs(now - start) > DRIFT * abs(start) and guard.sign * (now - start) <= 0:
            yield _move(guard.name, now, start)


def _means(frame: pd.DataFrame, guards: Sequence[str] = GUARDS) -> dict[str, float]:
    return dict(frame[list(guards)].astype(float).groupby(frame["prompt_id"]).mean().mean())


def _move(guard: str, now: float, start: float) -> str:
    return f"{_shown(guard, now, named=True)} against {_shown(guard, start)}"


def _shown(guard: str, value: float, named: bool = False) -> str:
    return f"`{guard}` " * named + number(guard, value) + "%" * (page_scale(guard) == 100)

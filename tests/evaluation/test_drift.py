import pandas as pd
import pytest

from preftts.evaluation.tables.drift import guard_notes
from preftts.evaluation.tables.table import build_table, gain_sign, with_guards
from preftts.scoring.metrics.metric import Metric

RECORDED = {"recorded_rate": 4.0, "recorded_silence": 0.2, "recorded_f0_spread": 0.2}


def scores(recorded=RECORDED, **guards):
    usual = {"rate": 4.0, "silence": 0.2, "f0_spread": 0.2}
    return pd.DataFrame({"prompt_id": list("abc"), "broken": None} | usual | guards | recorded)


@pytest.mark.parametrize(
    ("start", "arm", "drifted"),
    [
        (4, 4.39, False),
        (4, 4.41, True),
        (4, 3.59, True),
        (5, 4, False),
        (5, 5.3, False),
        (5, 2.5, True),
    ],
)
def test_drift_is_a_tenth_of_the_recordings_value_further_from_it(start, arm, drifted):
    notes = guard_notes({"sft": scores(rate=start), "mpo": scores(rate=arm)})
    assert notes[0] == "The recordings have `rate` 4.000, `silence` 20.00%, `f0_spread` 0.200."
    moved = f"`rate` {arm:.3f} against {start:.3f}"
    named = f"`mpo` has drifted from the recordings, compared with `sft`: {moved}."
    assert notes[1:] == [named] * drifted


@pytest.mark.parametrize("recorded", [{}, dict.fromkeys(RECORDED)])
def test_without_recordings_the_baseline_stands_in(recorded):
    arms = {"sft": {}, "near": {"silence": 0.21}, "flat": {"f0_spread": 0.1}}
    assert guard_notes({arm: scores(recorded, **own) for arm, own in arms.items()}) == [
        "`flat` has drifted from `sft`: `f0_spread` 0.100 against 0.200."
    ]


def test_only_prompts_with_a_recording_are_compared_with_the_recordings():
    some = RECORDED | {"recorded_rate": [4, 4, None]}
    assert len(guard_notes({"sft": scores(some), "mpo": scores(some, rate=[4, 4, 9])})) == 1


def test_guards_stand_once_in_a_table_and_are_no_goal():
    table = build_table({"sft": scores(cer=0.1)}, with_guards(["cer", "silence"]))
    assert table.metrics == ["cer", "silence", "broken", "rate", "f0_spread"]
    assert table.goals == ["cer"]
    assert list(map(gain_sign, table.metrics)) == [-1, 0, -1, 0, 0]


@pytest.mark.parametrize(
    ("better", "value", "drifted"),
    [("higher", 2.6, True), ("higher", 2.8, False), ("higher", 4, False), (None, 4, True)],
)
def test_a_further_guard_is_held_to_the_starting_model(better, value, drifted):
    arms = {"sft": scores({}, mos=3.0), "new": scores({}, mos=value)}
    named = f"`new` has drifted from `sft`: `mos` {value:.3f} against 3.000."
    assert guard_notes(arms, [Metric("mos", better)]) == [named] * drifted

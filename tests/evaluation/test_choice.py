import pandas as pd
import pytest

from preftts.evaluation.tables.choice import choose_checkpoint
from preftts.evaluation.tables.table import build_table, gain_sign

NOISE = [0.05, -0.05] * 10


def chosen(goals, **rows):
    """Each row is its CER, its similarity, and how many of 20 clips are broken."""
    scores = {
        name: pd.DataFrame({"prompt_id": range(20), "sim": sim}).assign(
            cer=[cer + (name != "start") * noise for noise in NOISE],
            broken=["empty"] * broken + [None] * (20 - broken),
        )
        for name, (cer, sim, broken) in ({"start": (0.2, 0.8, 0)} | rows).items()
    }
    return choose_checkpoint(
        build_table(scores, ["cer", "sim", "broken"]),
        {goal: gain_sign(goal) for goal in goals},
        ["cer", "broken"],
    )


@pytest.mark.parametrize(
    ("goals", "late", "expected"),
    [
        (["cer"], (0.1, 0.8, 0), "late"),
        (["cer"], (0.18, 0.9, 0), "early"),
        (["sim"], (0.21, 0.9, 0), "late"),  # a rise in CER that cannot be told from zero
        (["sim"], (0.25, 0.9, 0), "early"),
        (["cer"], (0.1, 0.9, 3), "early"),
        (["cer", "sim"], (0.16, 0.9, 0), "early"),  # a tie
    ],
)
def test_the_best_checkpoint_that_does_no_harm(goals, late, expected):
    assert chosen(goals, early=(0.15, 0.8, 0), late=late) == expected


def test_nothing_is_chosen_from_a_collapsed_run():
    assert chosen(["sim"], early=(0.3, 0.9, 0), late=(0.9, 0.9, 9)) is None

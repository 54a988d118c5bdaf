"""The statistics keep their promises in simulation."""

import numpy as np
import pandas as pd
import pytest
from builders import PlainLM
from scipy import stats

from preftts.data.records import Prompt
from preftts.evaluation.listening.results import crossed_p
from preftts.evaluation.tables import statistics
from preftts.evaluation.tables.table import build_table
from preftts.sampling.sampler import sample
from preftts.sampling.settings import Sampling
from preftts.text.alignment import align


@pytest.fixture(autouse=True)
def _fewer_resamples(monkeypatch):
    monkeypatch.setattr(statistics, "RESAMPLES", 999)


@pytest.mark.parametrize("prompts", [10, 40, 200])
def test_intervals_cover_a_known_effect(prompts):
    """Error rates like real ones: often 0, with a long tail, and harder on some prompts."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(1000):
        hardness = rng.beta(1, 9, prompts)  # its mean is 0.1
        before, after = (rng.binomial(30, share * hardness) / 30 for share in (1, 0.7))
        change = statistics.interval(after - before)
        covered.append(change.low <= -0.03 <= change.high)
    assert 0.92 <= np.mean(covered) <= 0.975


def test_two_seeds_of_one_model_differ_no_more_often_than_chance():
    model, settings = PlainLM(), Sampling(candidates=3, max_tokens=6)
    prompts = [Prompt(str(n), f"{n % 20} {n // 20}") for n in range(30)]

    def scores(seed):
        return pd.DataFrame(
            {"prompt_id": c.prompt_id, "broken": None}
            | {"cer": align(list(map(str, c.stream)), [c.prompt_id, "1", "2"]).rate}
            for c in sample(model, prompts, settings, seed)
        )

    tables = (build_table({"a": scores(n), "b": scores(n + 1)}, ["cer"]) for n in range(0, 400, 2))
    p_values = np.array([table.rows["b"]["cer"].p for table in tables])
    assert stats.binomtest(int((p_values < 0.05).sum()), 200, 0.05, "greater").pvalue > 0.01
    assert 0.35 < (p_values < 0.5).mean() < 0.6


@pytest.mark.parametrize(("listeners", "prompts"), [(3, 60), (12, 30), (40, 6)])
def test_listeners_tastes_and_lucky_prompts_are_not_taken_for_an_effect(listeners, prompts):
    rng = np.random.default_rng(0)

    def votes(effect):
        liking = rng.normal(effect, 0.6, (prompts, 1)) + rng.normal(0, 0.6, listeners)
        return pd.DataFrame((liking + rng.normal(size=liking.shape)).round().clip(-1, 1))

    null = [votes(0) for _ in range(500)]
    assert np.mean([crossed_p(grid) < 0.05 for grid in null]) <= 0.07
    assert np.mean([stats.ttest_1samp(grid, 0, axis=None).pvalue < 0.05 for grid in null]) > 0.3
    assert np.mean([crossed_p(votes(2)) < 0.05 for _ in range(50)]) > 0.8


@pytest.mark.parametrize(("luck", "least"), [(0, 0.93), (0.1, 0.92), (0.5, 0.87)])
def test_intervals_and_tests_cover_the_luck_of_a_training_run(luck, least):
    """Each seed scales an arm's error rates by its own factor, whose mean is 1.

    The largest luck is also strongly skewed, which three seeds cannot show.
    """
    rng, covered, narrow, alarms = np.random.default_rng(0), [], [], []

    def runs(hardness, share):
        factors = rng.lognormal(-(luck**2) / 2, luck, (3, 1))
        return rng.binomial(30, (share * factors * hardness).clip(max=1)) / 30

    for _ in range(1000):
        hardness = rng.beta(1, 9, 200)
        start, one, other = (
            rng.binomial(30, hardness) / 30,
            runs(hardness, 0.7),
            runs(hardness, 0.7),
        )
        change = statistics.over_seeds(one.mean(0) - start, [one])[0]
        covered.append(change.low <= -0.03 <= change.high)
        narrow.append(abs(change.mean + 0.03) <= 2 * stats.sem(one.mean(0) - start))
        alarms.append(statistics.estimate(one, other).p < 0.05)
    assert least <= np.mean(covered) <= 0.985
    assert np.mean(alarms) <= 0.07
    assert luck < 0.5 or np.mean(narrow) < 0.5

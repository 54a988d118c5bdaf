"""Means with bootstrap intervals, and paired comparisons with a baseline."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

RESAMPLES = 9_999
VALUES_PER_BATCH = 2_000_000

Values = NDArray[np.float64]  # one per prompt


@dataclass(frozen=True)
class Interval:
    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    value: Interval
    change: Interval  # from the baseline, prompt by prompt
    p: float


def estimate(values: Values, baseline: Values) -> Estimate:
    change = values - baseline
    return Estimate(interval(values), interval(change), sign_flip_p(change))


def interval(values: Values) -> Interval:
    """The 95% expanded percentile interval of the mean (Hesterberg, 2015).

    The plain percentiles are too narrow on few prompts, by about what t is wider than z.
    """
    mean = float(values.mean())
    if np.ptp(values) == 0:
        return Interval(mean, mean, mean)
    count = len(values)
    level = 1 - 2 * stats.norm.sf(np.sqrt(count / (count - 1)) * stats.t.ppf(0.975, count - 1))
    result = stats.bootstrap(
        (values,), np.mean, confidence_level=level, method="percentile", **_resampling(values)
    )
    return Interval(mean, *map(float, result.confidence_interval))


def sign_flip_p(change: Values) -> float:
    """Two-sided paired permutation test, which stays honest with only a few prompts."""
    if not change.any():
        return 1.0
    result = stats.permutation_test(
        (change,), np.mean, permutation_type="samples", **_resampling(change)
    )
    return float(result.pvalue)


def _resampling(values: Values) -> dict[str, object]:
    batch = max(1, VALUES_PER_BATCH // len(values))
    return {"n_resamples": RESAMPLES, "batch": batch, "rng": np.random.default_rng(0)}

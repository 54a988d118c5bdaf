"""Means with intervals, and paired comparisons, over prompts and over training seeds."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy import stats

RESAMPLES = 9_999
VALUES_PER_BATCH = 2_000_000

Values = NDArray[np.float64]  # [prompts], or [seeds, prompts]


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
    seeds: list[float] = field(default_factory=list)  # the mean of each, if there are several
    holm_p: float | None = None  # corrected for the table's other tests


def estimate(values: Values, baseline: Values) -> Estimate:
    own, other = np.atleast_2d(values, baseline)
    by_prompt = own.mean(0)
    value = interval(by_prompt) if len(own) == 1 else over_seeds(by_prompt, [own])[0]
    if len(own) > 1 and own.min() >= 0:  # unlike the bootstrap, t knows no bounds
        value = Interval(value.mean, max(0.0, value.low), value.high)
    change, seeds = by_prompt - other.mean(0), own.mean(1).tolist() if len(own) > 1 else []
    if len(own) == len(other) == 1 or np.array_equal(own, other):
        return Estimate(value, interval(change), sign_flip_p(change), seeds)
    # Means over seeds that are equal but for rounding must not pass for a steady effect.
    return Estimate(value, *over_seeds(change.round(12), [own, other]), seeds)


def over_seeds(by_prompt: Values, arms: Sequence[Values]) -> tuple[Interval, float]:
    """The 95% interval of the mean of `by_prompt`, and the p-value of its being 0.

    Seeds and prompts are both random, as readers and cases are in Hillis (2007). Each arm's
    scatter of single scores shows in both of their variances, so it is taken off once.
    """
    mean, prompts = float(by_prompt.mean()), len(by_prompt)
    of_prompts = by_prompt.var(ddof=1) / prompts
    variance, scatter, uncertainty = 0.0, 0.0, of_prompts**2 / (prompts - 1)
    for arm in (arm for arm in arms if len(arm) > 1):
        of_seeds = arm.mean(1).var(ddof=1) / len(arm)
        residuals = arm - arm.mean(0) - arm.mean(1, keepdims=True) + arm.mean()
        scatter += np.sum(residuals**2) / ((len(arm) - 1) * (prompts - 1)) / arm.size
        variance += of_seeds
        uncertainty += of_seeds**2 / (len(arm) - 1)
    # Three seeds often agree by chance, which must not make it surer than the prompts allow.
    variance = max(of_prompts, variance + max(0.0, of_prompts - scatter))
    if not variance:
        return Interval(mean, mean, mean), sign_flip_p(by_prompt)
    spread = stats.t(max(1.0, variance**2 / uncertainty), scale=np.sqrt(variance))
    reach = float(spread.ppf(0.975))
    return Interval(mean, mean - reach, mean + reach), float(2 * spread.sf(abs(mean)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment: any false finding among them all has the chance that one test's has."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted: list[float] = np.maximum.accumulate(scaled).clip(max=1)[order.argsort()].tolist()
    return adjusted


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

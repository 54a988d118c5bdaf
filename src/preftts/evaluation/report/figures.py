"""The report's plots, one SVG file each so that they wrap on a narrow screen."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from preftts.evaluation.report.records import Comparison
from preftts.evaluation.tables.render import page_scale, title

CURVES = {
    "loss": "Loss",
    "dpo": "Objective",
    "chosen_logprob": "Log-probability, preferred",
    "rejected_logprob": "Log-probability, rejected",
    "reward": "Reward",
    "kl": "KL from the starting model",
    "entropy": "Entropy",
    "flat_groups": "Share of flat groups",
}
POINTS = 30  # to a curve
COLOURS = (
    *("#555b66", "#2563eb", "#ea580c", "#16a34a", "#9333ea", "#dc2626", "#0891b2", "#ca8a04"),
    *("#db2777", "#65a30d", "#92400e", "#818cf8", "#0f766e", "#fb923c", "#1e3a8a", "#a8a29e"),
)

Panel = tuple[str, Figure]  # with its caption


def colours(comparison: Comparison) -> dict[str, str]:
    """One legend on the page serves all the plots of a kind."""
    by_row = dict(zip(comparison.scores, cycle(COLOURS), strict=False))
    return {arm: by_row[run.evaluated[-1][1]] for arm, run in comparison.trainings.items()} | by_row


def training_panels(comparison: Comparison) -> Iterator[Panel]:
    if not comparison.trainings:
        return
    colour = colours(comparison)
    for column, caption in CURVES.items():
        if not (runs := {a: r for a, r in comparison.trainings.items() if column in r.history}):
            continue
        figure, axes = _panel("Step")
        for arm, run in runs.items():
            steps = run.history[["step", column]]
            means = steps.groupby(steps.index * POINTS // max(len(steps), POINTS)).mean()
            axes.plot(means["step"], means[column], color=colour[arm], linewidth=1.2)
        yield caption, figure
    metric, (figure, axes) = comparison.metrics[0], _panel("Step")
    for arm, run in comparison.trainings.items():
        at, rows = zip(*run.evaluated, strict=True)
        values = [comparison.summary.table.rows[row][metric].value.mean for row in rows]
        axes.plot(at, page_scale(metric) * np.array(values), "o-", color=colour[arm], markersize=4)
    yield f"{title(metric)} on held-out prompts", figure


def distribution_panels(comparison: Comparison) -> Iterator[Panel]:
    colour, shares = colours(comparison), np.linspace(0, 1, 101)
    for metric in comparison.metrics:
        figure, axes = _panel(title(metric))
        for system, frame in comparison.scores.items():
            values = page_scale(metric) * frame[metric].astype(float).quantile(shares)
            axes.plot(values, 100 * shares, color=colour[system], linewidth=1.2)
        yield f"Percent of clips up to each {title(metric).removesuffix(' %')}", figure


def save(figure: Figure, path: Path) -> None:
    with matplotlib.rc_context({"svg.hashsalt": "preftts"}):
        figure.savefig(path, metadata={"Date": None})


def _panel(across: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(3.2, 2.3), layout="constrained")
    axes = figure.subplots()
    axes.set_xlabel(across)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return figure, axes

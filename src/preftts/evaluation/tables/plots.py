"""A metric by training step or by a setting, and one metric against another."""

from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from preftts.evaluation.tables.render import page_scale, title
from preftts.evaluation.tables.table import Table


def plot_by_step(
    table: Table, curves: Mapping[str, list[tuple[int, str]]], unit: str, path: Path
) -> None:
    """Plot the table's first metric. `curves` gives each arm's steps with their row names."""
    metric = table.metrics[0]
    scale = page_scale(metric)
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    start = table.rows[table.baseline][metric].value.mean * scale
    axes.axhline(start, color="grey", linestyle="--", linewidth=1, label=table.baseline)
    for arm, points in curves.items():
        steps, rows = zip((0, table.baseline), *points, strict=True)
        values = [table.rows[row][metric].value for row in rows]
        axes.plot(steps, [value.mean * scale for value in values], marker="o", label=arm)
        lows, highs = zip(*((v.low * scale, v.high * scale) for v in values), strict=True)
        axes.fill_between(steps, lows, highs, alpha=0.2)
    axes.set(xlabel=f"Training {unit}", ylabel=f"{title(metric)}, with 95% interval")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(frameon=False, loc="outside right upper")
    figure.savefig(path, dpi=130)


def plot_sweeps(table: Table, sweeps: Mapping[str, list[tuple[str, float]]], path: Path) -> None:
    """A column for each setting, with its arms and their values, and a row for each metric."""
    metrics = table.goals
    size = (1 + 2.6 * len(sweeps) + (len(sweeps) == 1), 0.6 + 1.8 * len(metrics))
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(len(metrics), len(sweeps), sharex="col", sharey="row", squeeze=False)
    for row, metric in zip(grid, metrics, strict=True):
        row[0].set_ylabel(title(metric))
        for axes, (setting, points) in zip(row, sweeps.items(), strict=True):
            arms, values = zip(*sorted(points, key=lambda point: point[1]), strict=True)
            changes = [astuple(table.rows[arm][metric].change) for arm in arms]
            means, lows, highs = page_scale(metric) * np.array(changes).T
            axes.axhline(0, color="grey", linestyle="--", linewidth=1)
            axes.errorbar(range(len(arms)), means, abs(np.array([lows, highs]) - means), fmt="o-")
            axes.set_xticks(range(len(arms)), [f"{value:g}" for value in values])
            axes.set_xlabel(setting, parse_math=False)
            axes.margins(x=0.15)
            axes.label_outer()
    figure.suptitle(f"Change from {table.baseline}, with 95% intervals", fontsize="medium")
    figure.savefig(path, dpi=130)


def plot_scatter(table: Table, across: str, up: str, path: Path) -> None:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for arm, row in table.rows.items():
        means, bars = [], []
        for metric in (across, up):
            value, scale = row[metric].value, page_scale(metric)
            means.append(value.mean * scale)
            bars.append([[scale * abs(end - value.mean)] for end in (value.low, value.high)])
        axes.errorbar(means[0], means[1], bars[1], bars[0], "o", elinewidth=0.7, label=arm)
    axes.set(xlabel=f"{title(across)}, with 95% intervals", ylabel=title(up))
    figure.legend(frameon=False, loc="outside right upper")
    figure.savefig(path, dpi=130)

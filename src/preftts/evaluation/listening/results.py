"""What the votes say."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from tabulate import tabulate

from preftts.evaluation.listening.votes import Votes
from preftts.evaluation.tables.render import markdown_text, p_value

POINTS = {"win": 1, "tie": 0, "loss": -1}
BAR = 20  # characters
HEADERS = ("System", "Rival", "Criterion", "Win / tie / loss", "%", "Votes", "N/A")


@dataclass(frozen=True)
class Outcome:
    system: str
    rival: str
    criterion: str
    win: int
    tie: int
    loss: int
    not_applicable: int
    p: float | None
    agreement: float | None

    @property
    def percents(self) -> list[float]:
        counts = (self.win, self.tie, self.loss)
        return [100 * count / max(1, sum(counts)) for count in counts]

    @property
    def verdicts(self) -> list[str]:
        """The share among non-ties, its significance and the agreement, as shown."""
        decided = self.win + self.loss
        return [
            f"{100 * self.win / decided:.1f}%" if decided else "-",
            "-" if self.p is None else p_value(self.p),
            "-" if self.agreement is None else f"{self.agreement:.2f}",
        ]


@dataclass(frozen=True)
class Results:
    outcomes: list[Outcome]
    listeners: int
    finished: int
    trials: int

    @property
    def caption(self) -> str:
        return f"{self.listeners} listeners; {self.finished} finished all {self.trials} trials."

    def as_markdown(self) -> str:
        rows = [
            [
                *map(markdown_text, (o.system, o.rival, o.criterion)),
                "".join(
                    mark * round(BAR * p / 100) for mark, p in zip("█░▒", o.percents, strict=True)
                ),
                " / ".join(f"{percent:.1f}" for percent in o.percents),
                f"{o.win} / {o.tie} / {o.loss}",
                o.not_applicable,
                *o.verdicts,
            ]
            for o in self.outcomes
        ]
        headers = [*HEADERS, "Wins among non-ties", "Significance", "Agreement"]
        return f"{self.caption}\n\n{tabulate(rows, headers, 'github', disable_numparse=bool(rows))}"


def read_results(path: Path) -> Results:
    votes = Votes(path)
    if (frame := pd.DataFrame(votes.rows())).empty:
        return Results([], 0, 0, votes.trials)
    groups = frame.groupby(["system", "rival", "criterion"], sort=False)
    done = frame["listener"].value_counts() == votes.trials * len(votes.protocol.questions)
    outcomes = [_outcome(key, own) for key, own in groups]
    return Results(outcomes, len(done), int(done.sum()), votes.trials)


def _outcome(key: tuple[str, str, str], votes: pd.DataFrame) -> Outcome:
    win, tie, loss, na = (int((votes["verdict"] == name).sum()) for name in (*POINTS, "na"))
    grid = votes.assign(points=votes["verdict"].map(POINTS)).pivot_table(
        "points", "prompt_id", "listener"
    )
    return Outcome(*key, win, tie, loss, na, crossed_p(grid), agreement(grid))


def crossed_p(points: pd.DataFrame) -> float | None:
    """Whether wins outnumber losses, for other listeners on other prompts too.

    `points` is prompts by listeners. A t-test of their mean, with the variance clustered both ways
    (Cameron, Gelbach and Miller, 2011) and kept from falling below that of either way or of a coin.
    """
    if min(points.shape) < 2:
        return None
    total = np.nansum(points)
    if not total:
        return 1.0
    residuals = np.nan_to_num(points - np.nanmean(points))
    by_listener, by_prompt = (
        len(sums) / (len(sums) - 1) * np.sum(sums**2) for sums in map(residuals.sum, (0, 1))
    )
    both = by_listener + by_prompt - np.sum(residuals**2)
    variance = max(both, by_listener, by_prompt, np.nansum(points**2))
    return float(2 * stats.t.sf(abs(total) / np.sqrt(variance), min(points.shape) - 1))


def agreement(points: pd.DataFrame) -> float | None:
    """Krippendorff's alpha for nominal data: 0 is chance and 1 is perfect."""
    counts = np.stack([(points == value).sum(axis=1) for value in POINTS.values()], axis=1)
    counts = counts[counts.sum(axis=1) > 1]
    votes, totals = counts.sum(axis=1), counts.sum(axis=0)
    if not (expected := totals.sum() ** 2 - np.sum(totals**2)):
        return None
    observed = np.sum((votes**2 - np.sum(counts**2, axis=1)) / (votes - 1))
    return float(1 - (totals.sum() - 1) * observed / expected)

"""The audio browser's prompts: each system's largest gains and regressions."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from preftts.data.audio import spectra
from preftts.evaluation.lineup import RECORDINGS, Audio, Item
from preftts.evaluation.report.differences import Mark, marked
from preftts.evaluation.report.records import Comparison
from preftts.evaluation.tables.table import gain_sign
from preftts.scoring.pitch.contours import HOP, track_pitch

ALL_UP_TO = 40  # prompts
EXTREMES = 4  # of each system, either way
PITCH_RANGE = (60, 500)  # Hz
PLOT_HEIGHT = 100


@dataclass(frozen=True)
class Sound:
    file: str
    frames: int
    contour: str  # an SVG path, a frame to a unit


@dataclass(frozen=True)
class Take:
    sound: Sound | None
    transcript: list[tuple[Mark, str]]
    scores: dict[str, float]
    broken: str | None


@dataclass(frozen=True)
class Example:
    item: Item
    takes: dict[str, Take]
    gains: dict[str, float]  # over the baseline on the first metric, by system
    recording: Sound | None
    voice: Sound | None

    @property
    def frames(self) -> int:
        sounds = [self.recording, *(take.sound for take in self.takes.values())]
        return max((sound.frames for sound in sounds if sound), default=1)


class Sounds:
    """Clips as files that are named by their contents, and so shared between pages."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._saved: dict[str, Sound] = {}

    def save(self, audio: Audio | None) -> Sound | None:
        if audio is None:
            return None
        flac = (waveform := audio()).to_flac()
        name = f"{hashlib.sha256(flac).hexdigest()[:16]}.flac"
        if name not in self._saved:
            (self.folder / name).write_bytes(flac)
            f0 = track_pitch(waveform, "autocorrelation", spectra.RATE).f0
            frames = max(1, round(waveform.seconds * spectra.RATE / HOP))
            self._saved[name] = Sound(name, frames, _path(f0))
        return self._saved[name]


def rivals(comparison: Comparison) -> list[str]:
    """The systems that prompts can be ordered by, the best on the first metric leading."""
    metric, (_, *others) = comparison.metrics[0], comparison.summary.table.rows.items()
    others.sort(key=lambda r: (r[0] == RECORDINGS, -gain_sign(metric) * r[1][metric].change.mean))
    return [system for system, _ in others]


def examples(comparison: Comparison, sounds: Sounds) -> list[Example]:
    metric, items = comparison.metrics[0], {item.prompt.id: item for item in comparison.items}
    firsts = {
        system: frame.drop_duplicates("prompt_id").set_index("prompt_id")
        for system, frame in comparison.scores.items()
    }
    values = pd.DataFrame({s: frame[metric] for s, frame in firsts.items()}, dtype=float).dropna()
    gains = gain_sign(metric) * values.sub(values.iloc[:, 0], axis="index")
    systems = rivals(comparison) or list(values)
    if len(gains) > ALL_UP_TO:
        orders = (gains[system].sort_values(kind="stable").index for system in systems)
        picked = {name for order in orders for name in (*order[:EXTREMES], *order[-EXTREMES:])}
        gains = gains[gains.index.isin(picked)]

    def take(item: Item, system: str) -> Take:
        row = firsts[system].loc[item.prompt.id]
        heard = row["transcript"] if isinstance(row["transcript"], str) else None
        return Take(
            sounds.save(item.clips.get(system)),
            [] if heard is None else marked(item.text, heard, item.prompt.language),
            {name: row[name] for name in comparison.metrics if pd.notna(row.get(name))},
            str(row["broken"]) if pd.notna(row["broken"]) else None,
        )

    return [
        Example(
            item := items[name],
            {system: take(item, system) for system in firsts},
            gains.loc[name].to_dict(),
            sounds.save(item.recording),
            sounds.save(item.voice),
        )
        for name in gains[systems[0]].abs().sort_values(ascending=False, kind="stable").index
    ]


def _path(f0: NDArray[np.float32]) -> str:
    low, high = np.log(PITCH_RANGE)
    heights = PLOT_HEIGHT * (high - np.log(f0.clip(*PITCH_RANGE))) / (high - low)
    return "".join(
        f"{'L' if frame and f0[frame - 1] else 'M'}{frame} {heights[frame]:.0f}"
        for frame in np.flatnonzero(f0)
    )

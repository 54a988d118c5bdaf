"""Synthetic non-verbal sounds: pulses and noise through formants. None is a recording."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import signal

Samples = NDArray[np.float64]
Formants = Sequence[tuple[float, float]]  # centre and bandwidth in Hz

OPEN = ((800, 130), (1250, 160), (2700, 250))
NEUTRAL = ((520, 90), (1400, 140), (2500, 200))
NASAL = ((260, 60), (1100, 500))
NARROW = ((420, 120), (2200, 220), (3000, 300))


@dataclass(frozen=True)
class Throat:
    """Makes one speaker's sounds, a little differently each time."""

    pitch: float
    rate: int
    rng: np.random.Generator

    def _curve(self, points: Sequence[float], length: int) -> Samples:
        return np.interp(np.linspace(0, len(points) - 1, length), range(len(points)), points)

    def _filter(self, source: Samples, formants: Formants) -> Samples:
        stretch = self.rng.uniform(0.93, 1.07)
        bands = [
            signal.lfilter(*signal.iirpeak(centre * stretch, centre / width, self.rate), source)
            for centre, width in formants
        ]
        mixed: Samples = np.sum([band * (-0.7) ** index for index, band in enumerate(bands)], 0)
        return mixed / float(mixed.std())

    def part(
        self,
        seconds: float,
        formants: Formants,
        loudness: Sequence[float],
        melody: Sequence[float] = (),
        breath: float = 0.0,
    ) -> Samples:
        """Voiced along `melody`, in multiples of the speaker's pitch; without one, noise."""
        length = int(seconds * self.rng.uniform(0.85, 1.15) * self.rate)
        sound = self._filter(self.rng.standard_normal(length), formants)
        if melody:
            pitch = self._curve(melody, length) * self.pitch * self.rng.uniform(0.94, 1.06)
            pulses = signal.sawtooth(2 * np.pi * np.cumsum(pitch) / self.rate)
            sound = (1 - breath) * self._filter(pulses, formants) + breath * sound
        return sound * self._curve([0, *loudness, 0], length)

    def pause(self, seconds: float) -> Samples:
        return np.zeros(int(seconds * self.rng.uniform(0.8, 1.2) * self.rate))


def _breathing(throat: Throat) -> list[Samples]:
    return [throat.part(0.36, ((1600, 700), (2700, 900)), [0.1, 0.2, 0.28, 0.25])]


def _laughter(throat: Throat) -> list[Samples]:
    return [
        piece
        for pulse in range(throat.rng.integers(3, 5))
        for top in [1.9 - 0.12 * pulse]
        for piece in (
            throat.part(0.05, OPEN, [0.2]),
            throat.part(0.08, OPEN, [1.1, 0.8], [top, top - 0.2], breath=0.25),
            throat.pause(0.04),
        )
    ]


def _uhm(throat: Throat) -> list[Samples]:
    return [
        throat.part(0.24, NEUTRAL, [0.6] * 8, [0.85, 0.82]),
        throat.part(0.24, NASAL, [0.5] * 8, [0.82, 0.78]),
    ]


def _sigh(throat: Throat) -> list[Samples]:
    return [
        throat.part(0.3, OPEN, [0.5, 0.5, 0.4, 0.3], [1.35, 0.8], breath=0.55),
        throat.part(0.3, OPEN, [0.22, 0.18, 0.12, 0.06]),
    ]


def _cough(throat: Throat) -> list[Samples]:
    rasp = ((450, 400), (1500, 1200), (3200, 2000))
    decay = [1.5, 1.1, 0.7, 0.45, 0.3, 0.2, 0.1]
    return [
        throat.part(0.17, rasp, decay),
        throat.pause(0.09),
        0.8 * throat.part(0.17, rasp, decay),
    ]


def _question(throat: Throat) -> list[Samples]:
    return [throat.part(0.36, NASAL, [0.7] * 5, [0.85, 0.9, 1.25, 1.8])]


def _crying(throat: Throat) -> list[Samples]:
    tremble = [2.3, 2.0, 2.25, 1.9, 2.1, 1.75, 1.9, 1.5]
    return [throat.part(0.6, NARROW, [0.8, 0.35, 0.8, 0.3, 0.7, 0.25, 0.5], tremble, breath=0.1)]


def _shh(throat: Throat) -> list[Samples]:
    return [throat.part(0.55, ((3000, 900), (4800, 2000)), [0.5, 0.6, 0.6, 0.6, 0.45])]


SOUNDS: dict[str, Callable[[Throat], list[Samples]]] = {
    "breathing": _breathing,
    "laughter": _laughter,
    "uhm": _uhm,
    "sigh": _sigh,
    "cough": _cough,
    "question-en": _question,
    "crying": _crying,
    "shh": _shh,
}


def make_sound(tag: str, throat: Throat) -> Samples:
    """The sound between two short pauses, on a scale where speech has a deviation of 1."""
    return np.concatenate([throat.pause(0.05), *SOUNDS[tag](throat), throat.pause(0.05)])

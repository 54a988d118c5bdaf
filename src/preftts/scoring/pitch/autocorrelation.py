"""The cheap pitch tracker: the best path through peaks of the autocorrelation (Boersma, 1993)."""

from functools import cache

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from preftts.data.audio import Waveform

RATE = 8_000
FLOOR, CEILING = 55.0, 800.0  # Hz
WINDOW, FFT_SIZE = 384, 576  # the padding keeps the longest period from wrapping round
OVERSAMPLING = 2  # of the lags, since a high voice's peak is narrower than a sample
RUMBLE, TREBLE = 50.0, 1_000.0  # Hz; the harmonics between them are the most regular
CANDIDATES = 5
VOICING = 0.5  # the least correlation of a voiced frame
QUIET = 0.03  # of the loud frames' amplitude; under it a frame needs more
OCTAVE_COST, JUMP_COST, SWITCH_COST = 0.04, 0.8, 0.25
OUTLIER_OCTAVES, OUTLIER_COST = 1.1, 0.5

Frames = NDArray[np.float32]


def track_f0(waveform: Waveform, hop_seconds: float) -> Frames:
    """F0 in Hz at every multiple of `hop_seconds`, and 0 where unvoiced."""
    samples = np.pad(waveform.at_rate(RATE).samples, WINDOW // 2)
    frames = sliding_window_view(samples, WINDOW)[:: round(hop_seconds * RATE)]
    f0, strength, amplitude = _candidates(frames)
    quietness = np.clip(1 - amplitude / (QUIET * np.quantile(amplitude, 0.99) + 1e-12), 0, 1)
    unvoiced: Frames = (VOICING + quietness).astype(np.float32)
    # Every multiple of a period correlates too, so the shortest is given an edge.
    strength -= OCTAVE_COST * np.log2(CEILING / 4 / f0)
    sure = strength.max(axis=1) > unvoiced
    if not sure.any():
        return np.zeros(len(frames), np.float32)
    # Creak and resonances are periodic too, but far from where the voice lies.
    usual = np.median(f0[sure, strength[sure].argmax(axis=1)])
    strength -= OUTLIER_COST * np.maximum(np.abs(np.log2(f0 / usual)) - OUTLIER_OCTAVES, 0)
    return _best_path(f0, strength, unvoiced)


def _candidates(frames: Frames) -> tuple[Frames, Frames, Frames]:
    """The frequencies and heights of each frame's highest peaks, and the frame's amplitude."""
    window, band, window_correlation = _constants()
    centred = frames - frames.mean(axis=1, keepdims=True)
    correlation = _correlation(np.abs(scipy.fft.rfft(centred * window, FFT_SIZE)) ** 2 * band)
    energy = correlation[:, :1] + np.float32(1e-20)
    correlation /= energy * window_correlation
    first = int(OVERSAMPLING * RATE / CEILING)
    before, at, after = (
        correlation[:, first - 1 : -2],
        correlation[:, first:-1],
        correlation[:, first + 1 :],
    )
    heights = np.where((at > before) & (at >= after), at, -1)
    lags = first + np.arange(at.shape[1])
    best = np.argsort(OCTAVE_COST * np.log2(lags) - heights, axis=1)[:, :CANDIDATES]
    before, at, after, heights = (
        np.take_along_axis(a, best, 1) for a in (before, at, after, heights)
    )
    shift = np.clip((after - before) / (2 * (2 * at - before - after) + 1e-9), -0.5, 0.5)
    f0 = OVERSAMPLING * RATE / (lags[best] + shift)
    return f0.astype(np.float32), np.minimum(heights, 1), np.sqrt(energy[:, 0])


def _correlation(power: Frames) -> Frames:
    correlation: Frames = scipy.fft.irfft(power, OVERSAMPLING * FFT_SIZE)
    return correlation[..., : int(OVERSAMPLING * RATE / FLOOR) + 2]


@cache
def _constants() -> tuple[Frames, Frames, Frames]:
    window = np.hanning(WINDOW).astype(np.float32)
    hertz = scipy.fft.rfftfreq(FFT_SIZE, 1 / RATE)
    band = hertz**4 / (hertz**4 + RUMBLE**4) / (1 + (hertz / TREBLE) ** 2)
    own = _correlation(np.abs(scipy.fft.rfft(window, FFT_SIZE)) ** 2)
    return window, band.astype(np.float32), own / own[0]


def _best_path(f0: Frames, strength: Frames, unvoiced: Frames) -> Frames:
    """Viterbi, in which the last state is unvoiced."""
    octaves = np.log2(f0)
    costs = np.full((len(f0) - 1, CANDIDATES + 1, CANDIDATES + 1), SWITCH_COST, np.float32)
    costs[:, :-1, :-1] = JUMP_COST * np.abs(octaves[1:, :, None] - octaves[:-1, None, :])
    costs[:, -1, -1] = 0
    totals = np.column_stack([strength, unvoiced])
    for frame, cost in enumerate(costs):
        totals[frame + 1] += (totals[frame] - cost).max(axis=1)
    origins = (totals[:-1, None, :] - costs).argmax(axis=2).tolist()
    path = [int(totals[-1].argmax())]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return np.pad(f0, ((0, 0), (0, 1)))[np.arange(len(f0)), path[::-1]]

"""Log-mel spectra at 16 kHz."""

from functools import cache

import numpy as np
import scipy.fft
from librosa.filters import mel
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from preftts.data.audio import Waveform

RATE = 16_000
BANDS = 40
WINDOW = 400
POWER_FLOOR = 1e-6


@cache
def _window_and_filters() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    periodic_hann = np.hanning(WINDOW + 1)[:-1].astype(np.float32)
    return periodic_hann, mel(sr=RATE, n_fft=WINDOW, n_mels=BANDS).T


def mel_power(samples: NDArray[np.float32], hop: int) -> NDArray[np.float32]:
    """[frames, BANDS], as librosa gives it, without building the filters for every clip."""
    window, filters = _window_and_filters()
    frames = sliding_window_view(np.pad(samples, WINDOW // 2), WINDOW)[::hop]
    power: NDArray[np.float32] = np.abs(scipy.fft.rfft(frames * window)) ** 2 @ filters
    return power


def log_mel(waveform: Waveform, hop: int) -> NDArray[np.float32]:
    power = mel_power(waveform.at_rate(RATE).samples, hop) + POWER_FLOOR
    logs: NDArray[np.float32] = np.log(power)
    return logs

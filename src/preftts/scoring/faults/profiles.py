"""The cheap measurement of a clip, from which its faults and guard metrics follow without audio."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import signal

from preftts.data.audio import Waveform, spectra
from preftts.scoring.pitch.autocorrelation import track_f0

HOP = 256
FRAME = HOP / spectra.RATE  # seconds
CEPSTRA = 12
NOTHING = -120.0  # dB; the level of digital silence
SPECTRAL_RANGE = 1e-5  # of the loud frames' power; what lies under it is not timbre
VOWEL_BANDS = slice(4, 26)  # of the mel spectrum: about 300 to 2,700 Hz
LOUDNESS_EXPONENT = 0.3  # as in hearing, so that no one band outweighs the rest
END_SECONDS = 0.02
PLATEAU = 0.99  # of the peak
# Mains hum and knocks on the microphone are not speech.
HIGH_PASS = signal.butter(2, 120, "highpass", fs=spectra.RATE, output="sos")

Track = NDArray[np.float16]


@dataclass(frozen=True)
class Profile:
    """Levels are in dB of full scale."""

    levels: Track  # [frames]
    sonority: Track  # [frames] in dB; it peaks once in a syllable
    voiced: NDArray[np.bool_]  # [frames]
    cepstra: Track  # [frames, CEPSTRA], the same at any level
    end_level: float  # of the last moment, before any padding with zeros
    clipped_seconds: float  # spent at the highest or the lowest value
    f0_spread: float

    def to_row(self) -> dict[str, Any]:
        return {k: v.tobytes() if isinstance(v, np.ndarray) else v for k, v in vars(self).items()}

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Profile:
        return cls(
            np.frombuffer(row["levels"], np.float16),
            np.frombuffer(row["sonority"], np.float16),
            np.frombuffer(row["voiced"], bool),
            np.frombuffer(row["cepstra"], np.float16).reshape(-1, CEPSTRA),
            row["end_level"],
            row["clipped_seconds"],
            row["f0_spread"],
        )


def measure_profile(waveform: Waveform) -> Profile:
    if waveform.is_silent or waveform.seconds < FRAME:
        return _blank_profile(1 + int(waveform.seconds / FRAME))
    resampled = waveform.at_rate(spectra.RATE).samples
    samples = signal.sosfilt(HIGH_PASS, resampled).astype(np.float32)
    power = spectra.mel_power(samples, HOP)
    power += SPECTRAL_RANGE * np.sort(power.sum(axis=1))[-10:].mean() + 1e-20
    loudness = (power[:, VOWEL_BANDS] ** LOUDNESS_EXPONENT).mean(axis=1)
    energy = sliding_window_view(np.pad(samples**2, HOP), 2 * HOP)[::HOP].mean(axis=1)
    f0 = np.pad(track_f0(waveform, FRAME), (0, 1))[: len(power)]
    end = int((np.flatnonzero(waveform.samples)[-1] + 1) * spectra.RATE / waveform.rate)
    ending = samples[: max(end, 1)][-int(END_SECONDS * spectra.RATE) :]
    return Profile(
        levels=_decibels(energy).astype(np.float16),
        sonority=(10 / LOUDNESS_EXPONENT * np.log10(loudness)).astype(np.float16),
        voiced=f0 > 0,
        cepstra=scipy.fft.dct(np.log(power), norm="ortho")[:, 1 : 1 + CEPSTRA].astype(np.float16),
        end_level=float(_decibels(np.mean(ending**2, keepdims=True))[0]),
        clipped_seconds=_clipped_samples(waveform.samples) / waveform.rate,
        f0_spread=float(np.log(f0[f0 > 0]).std()) if f0.any() else 0.0,
    )


def frames_in(seconds: float) -> int:
    return round(seconds / FRAME)


def _blank_profile(frames: int) -> Profile:
    levels, cepstra = np.full(frames, NOTHING, np.float16), np.zeros((frames, CEPSTRA), np.float16)
    return Profile(levels, levels, np.zeros(frames, bool), cepstra, NOTHING, 0.0, 0.0)


def _decibels(power: NDArray[np.float32]) -> NDArray[np.float32]:
    decibels: NDArray[np.float32] = 10 * np.log10(power + 10 ** (NOTHING / 10))
    return decibels


def _clipped_samples(samples: NDArray[np.float32]) -> int:
    """The plateau is found at any height, since a clipped signal may be turned down afterwards.

    What lies beyond full scale will clip when it is played.
    """
    high, low = (PLATEAU * np.clip(side.max(), 1e-9, 1) for side in (samples, -samples))
    return int(np.count_nonzero((samples >= high) | (samples <= -low)))

"""Log-F0 RMSE along a time alignment. With `harvest` this is ESPnet's procedure."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy.fft
from librosa.sequence import dtw
from numpy.typing import NDArray

from preftts.data.audio import Waveform, spectra
from preftts.data.audio.world import pysptk, pyworld
from preftts.scoring.pitch.autocorrelation import track_f0
from preftts.scoring.registry import PitchTracker

HOP = 256
FFT_SIZE = 1024
F0_FLOOR, F0_CEILING = 40.0, 800.0
INT16_SCALE = 32768.0
# Sample rate: order and frequency warping of the mel-cepstrum.
MEL_CEPSTRUM = {
    16_000: (23, 0.42),
    22_050: (34, 0.45),
    24_000: (34, 0.46),
    44_100: (39, 0.53),
    48_000: (39, 0.55),
}
MFCC_SIZE = 13


@dataclass(frozen=True)
class Contour:
    f0: NDArray[np.float32]  # [frames] in Hz, 0 where unvoiced
    cepstra: NDArray[np.float32]  # [frames, size], for the alignment

    @property
    def is_voiced(self) -> bool:
        return bool(self.f0.any())


def track_pitch(waveform: Waveform, tracker: PitchTracker, rate: int) -> Contour:
    """Clips that will be compared must be tracked at one `rate`, that of the generated audio."""
    if waveform.is_silent or len(waveform.samples) < FFT_SIZE:
        return Contour(np.zeros(1, np.float32), np.zeros((1, 1), np.float32))
    f0, cepstra = _harvest(waveform, rate) if tracker == "harvest" else _autocorrelation(waveform)
    return Contour(f0.astype(np.float32), cepstra.astype(np.float32))


def f0_rmse(generated: Contour, reference: Contour) -> float | None:
    """Over aligned frames that are voiced on both sides; None if there are none."""
    if not (generated.is_voiced and reference.is_voiced):
        return None
    _, path = dtw(generated.cepstra.T, reference.cepstra.T)
    pairs = np.stack([generated.f0[path[:, 0]], reference.f0[path[:, 1]]]).astype(np.float64)
    ours, theirs = np.log(pairs[:, pairs.all(axis=0)])
    return float(np.sqrt(np.mean((ours - theirs) ** 2))) if len(ours) else None


def _harvest(waveform: Waveform, rate: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    rate = min(MEL_CEPSTRUM, key=lambda known: abs(known - rate))
    samples = waveform.at_rate(rate).samples.astype(np.float64) * INT16_SCALE
    f0, times = pyworld.harvest(samples, rate, F0_FLOOR, F0_CEILING, 1000 * HOP / rate)
    envelope = pyworld.cheaptrick(samples, f0, times, rate, fft_size=FFT_SIZE)
    return f0, np.log(envelope) @ _mel_cepstrum_matrix(rate)


@cache
def _mel_cepstrum_matrix(rate: int) -> NDArray[np.float64]:
    """`sp2mc` is linear in the log spectrum, so one matrix replaces its loop over frames."""
    basis = np.exp(np.eye(FFT_SIZE // 2 + 1))
    return np.asarray(pysptk.sp2mc(basis, *MEL_CEPSTRUM[rate]))


def _autocorrelation(waveform: Waveform) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    f0 = track_f0(waveform, HOP / spectra.RATE)
    mfcc = scipy.fft.dct(spectra.log_mel(waveform, HOP), norm="ortho")[:, :MFCC_SIZE]
    frames = min(len(f0), len(mfcc))
    return f0[:frames], mfcc[:frames]

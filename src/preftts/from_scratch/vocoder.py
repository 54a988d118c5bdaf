"""WORLD analysis and synthesis. A frame holds the envelope, log F0, voicing and aperiodicity."""

import numpy as np
from numpy.typing import NDArray

from preftts.data.audio import Waveform
from preftts.data.audio.world import pyworld
from preftts.from_scratch.shapes import CODEC_RATE

FRAME_MS = 10.0
ENVELOPE_SIZE = 32
LOUDNESS = 0  # the envelope's first coefficient
LOG_F0, VOICING, APERIODICITY = range(ENVELOPE_SIZE, ENVELOPE_SIZE + 3)
FRAME_SIZE = ENVELOPE_SIZE + 3
ANALYSIS_FFT = 1024
SYNTHESIS_FFT = 512  # enough for a coded envelope, at half the cost
F0_RANGE = (50.0, 600.0)
UNVOICED_F0 = 150.0
POWER_FLOOR = 1e-8  # keeps codes from being spent on shades of silence


def analyse(waveform: Waveform) -> NDArray[np.float32]:
    """Frames [time, FRAME_SIZE]."""
    samples = waveform.at_rate(CODEC_RATE).samples.astype(np.float64)
    f0, times = pyworld.dio(samples, CODEC_RATE, frame_period=FRAME_MS)
    f0 = pyworld.stonemask(samples, f0, times, CODEC_RATE)
    envelope = pyworld.cheaptrick(samples, f0, times, CODEC_RATE, fft_size=ANALYSIS_FFT)
    aperiodicity = pyworld.d4c(samples, f0, times, CODEC_RATE, fft_size=ANALYSIS_FFT)
    voiced = f0 > 0
    # Pitch runs on through unvoiced frames, so that a voicing change is not also a pitch jump.
    pitch = np.interp(times, times[voiced], f0[voiced]) if voiced.any() else f0 + UNVOICED_F0
    columns = [
        pyworld.code_spectral_envelope(envelope + POWER_FLOOR, CODEC_RATE, ENVELOPE_SIZE),
        np.log(pitch),
        voiced,
        pyworld.code_aperiodicity(aperiodicity, CODEC_RATE),
    ]
    return np.column_stack(columns).astype(np.float32)


def synthesise(frames: NDArray[np.float32]) -> Waveform:
    def columns(start: int, stop: int) -> NDArray[np.float64]:
        return np.ascontiguousarray(frames[:, start:stop], dtype=np.float64)

    pitch = np.exp(frames[:, LOG_F0].astype(np.float64)).clip(*F0_RANGE)
    f0 = np.where(frames[:, VOICING] > 0.5, pitch, 0.0)
    envelope = pyworld.decode_spectral_envelope(
        columns(0, ENVELOPE_SIZE), CODEC_RATE, SYNTHESIS_FFT
    )
    aperiodicity = pyworld.decode_aperiodicity(
        columns(APERIODICITY, FRAME_SIZE).clip(max=0.0), CODEC_RATE, SYNTHESIS_FFT
    )
    samples = pyworld.synthesize(f0, envelope, aperiodicity, CODEC_RATE, FRAME_MS)
    return Waveform(samples.astype(np.float32), CODEC_RATE)

"""Mono waveforms: reading, resampling and storing."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

FORMATS = {".wav": "WAV", ".flac": "FLAC", ".ogg": "OGG"}
SILENCE_PEAK = 1e-4  # three steps of 16-bit audio


@dataclass(frozen=True)
class Waveform:
    samples: NDArray[np.float32]
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    @property
    def is_silent(self) -> bool:
        return bool(np.abs(self.samples).max(initial=0.0) < SILENCE_PEAK)

    def at_rate(self, rate: int) -> Waveform:
        if rate == self.rate:
            return self
        return Waveform(soxr.resample(self.samples, self.rate, rate), rate)

    def at_least(self, seconds: float) -> Waveform:
        """Lengthened with silence, for a network whose front end needs more."""
        missing = max(0, int(seconds * self.rate) - len(self.samples))
        return Waveform(np.pad(self.samples, (0, missing)), self.rate)

    def to_flac(self) -> bytes:
        return self.to_file("FLAC")

    def to_file(self, kind: str) -> bytes:
        """16 bits, or Vorbis. An empty waveform becomes one zero, since FLAC cannot hold none."""
        samples = self.samples if len(self.samples) else np.zeros(1, np.float32)
        buffer = io.BytesIO()
        soundfile.write(buffer, np.clip(samples, -1, 1), self.rate, format=kind)
        return buffer.getvalue()


def read_audio(source: Path | io.BytesIO) -> Waveform:
    """A mono file that is known to be sound. Users' files go through `recordings`."""
    return Waveform(*soundfile.read(source, dtype="float32"))

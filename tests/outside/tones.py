import numpy as np
import torch

import preftts

RATE, FRAME, STEP = 16_000, 1600, 100


class Tones(preftts.Codec):
    """A frame's two codes are its strongest frequencies below and above 1,600 Hz."""

    code_count, codebooks = 16, 2

    def __init__(self, source, options, device):
        pass

    @property
    def code_vectors(self):
        return torch.eye(self.code_count).expand(self.codebooks, -1, -1)

    def encode(self, waveforms, shifts=1):
        return [[self._codes(waveform.at_rate(RATE).samples)] for waveform in waveforms]

    def _codes(self, samples):
        frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
        spectra = np.abs(np.fft.rfft(frames))[:, :320]
        return spectra.reshape(-1, self.codebooks, self.code_count, 10).sum(3).argmax(2)

    def decode(self, codes, voices):
        phases = (
            2 * np.pi * STEP * (c + np.array([1, 17])).repeat(FRAME, 0).cumsum(0) for c in codes
        )
        return [preftts.Waveform(np.float32(0.2 * np.sin(p / RATE).sum(1)), RATE) for p in phases]

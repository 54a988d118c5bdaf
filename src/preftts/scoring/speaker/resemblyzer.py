"""Resemblyzer's speaker embedding, with the windows of many clips in one batch."""

import warnings
from collections.abc import Sequence
from importlib.resources import files

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from preftts.common.weights import fetch_file, load_weights, read_state
from preftts.data.audio import Waveform
from preftts.data.audio.spectra import BANDS, RATE, mel_power
from preftts.scoring.precision import SupportsBfloat16

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # it imports from deprecated places in setuptools and scipy
    from resemblyzer import VoiceEncoder, preprocess_wav

WIDTH, LAYERS = 256, 3
HOP = 160
VAD_WINDOW = 480
WINDOWS_PER_SECOND, MIN_COVERAGE = 1.3, 0.75  # the defaults of its `embed_utterance`
BATCH_SIZE = 128


class _Encoder(VoiceEncoder):  # type: ignore[misc]
    """Its constructor loads a checkpoint in a format that torch now refuses."""

    def __init__(self, device: str) -> None:
        nn.Module.__init__(self)
        self.lstm = nn.LSTM(BANDS, WIDTH, LAYERS, batch_first=True)
        self.linear, self.relu = nn.Linear(WIDTH, WIDTH), nn.ReLU()
        self.device = device
        self.to(device)


class Resemblyzer(SupportsBfloat16):
    def __init__(self, source: str, device: str) -> None:
        self.model = _Encoder(device)
        path = fetch_file(source or str(files("resemblyzer")), "pretrained.pt")
        load_weights(self.model, read_state(path), path)

    @torch.inference_mode()
    def embed(self, waveforms: Sequence[Waveform]) -> list[NDArray[np.float32] | None]:
        per_clip = [self._windows(waveform) for waveform in waveforms]
        windows = [window for clip in per_clip for window in clip]
        if not windows:
            return [None] * len(waveforms)
        batches = torch.from_numpy(np.stack(windows)).split(BATCH_SIZE)
        embedded = torch.cat([self.model(batch.to(self.model.linear.weight)) for batch in batches])
        return [
            torch.nn.functional.normalize(clip.mean(0), dim=0).numpy() if len(clip) else None
            for clip in embedded.float().cpu().split([len(clip) for clip in per_clip])
        ]

    def _windows(self, waveform: Waveform) -> list[NDArray[np.float32]]:
        """Mel windows of what voice detection keeps, which may be nothing."""
        samples = waveform.at_rate(RATE).samples
        speech = preprocess_wav(samples) if len(samples) >= VAD_WINDOW else samples[:0]
        if not len(speech):
            return []
        spans, frames = self.model.compute_partial_slices(
            len(speech), WINDOWS_PER_SECOND, MIN_COVERAGE
        )
        speech = np.pad(speech, (0, max(0, spans[-1].stop - len(speech))))
        spectrum = mel_power(speech.astype(np.float32), HOP)
        return [spectrum[window] for window in frames]

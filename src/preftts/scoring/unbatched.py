"""Scorers that take one clip at a time, since a batch's padding would change their result."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from preftts.data.audio import Waveform

RATE = 16_000


def padded(waveform: Waveform, seconds: float, rate: int = RATE) -> NDArray[np.float32]:
    return waveform.at_rate(rate).at_least(seconds).samples


class UnbatchedRecogniser(ABC):
    @torch.inference_mode()
    def transcribe(
        self, waveforms: Sequence[Waveform], languages: Sequence[str | None]
    ) -> list[str]:
        clips = zip(waveforms, languages, strict=True)
        return [self._transcribe(waveform, language).strip() for waveform, language in clips]

    @abstractmethod
    def _transcribe(self, waveform: Waveform, language: str | None) -> str: ...


class UnbatchedEncoder(ABC):
    MIN_SECONDS = 0.4  # an x-vector network gives NaN on less than 0.33 s

    @torch.inference_mode()
    def embed(self, waveforms: Sequence[Waveform]) -> list[NDArray[np.float32] | None]:
        vectors = (self._embed(torch.tensor(padded(w, self.MIN_SECONDS))) for w in waveforms)
        return [torch.nn.functional.normalize(v.flatten(), dim=0).cpu().numpy() for v in vectors]

    @abstractmethod
    def _embed(self, samples: Tensor) -> Tensor: ...

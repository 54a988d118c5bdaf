"""XCodec2 and NeuCodec from transformers. Padding changes their output, so each clip goes alone."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
import torchaudio  # noqa: F401  (the feature extractors need it, and would fail late)
from transformers import AutoFeatureExtractor, AutoModel

from preftts.common.errors import InputError
from preftts.common.weights import from_pretrained, part_from_pretrained
from preftts.data.audio import Waveform

MIN_SECONDS = 0.1
MIN_CODES = 2  # the decoder's group normalisation raises on one


class NeuralCodec:
    def __init__(self, source: str, options: Mapping[str, Any], device: str) -> None:
        self.model = from_pretrained(AutoModel, source).to(device)
        config = self.model.config
        if not hasattr(config, "quantization_levels"):
            raise InputError(f"{source} is a {config.model_type} model, not XCodec2 or NeuCodec")
        self.extractor = part_from_pretrained(AutoFeatureExtractor, source)
        self.code_count: int = math.prod(config.quantization_levels)
        self.rate: int = getattr(config, "output_sampling_rate", self.extractor.sampling_rate)

    @torch.inference_mode()
    def encode(self, waveform: Waveform, shifts: int = 1) -> list[list[int]]:
        rate = self.extractor.sampling_rate
        samples = waveform.at_rate(rate).at_least(MIN_SECONDS).samples
        inputs = self.extractor(audio=samples, sampling_rate=rate, return_tensors="pt")
        return [self.model.encode(**inputs.to(self.model.device)).audio_codes[0, 0].tolist()]

    @torch.inference_mode()
    def decode(self, codes: Sequence[int], voice: Waveform | None = None) -> Waveform:
        if not (codes := list(codes)):
            return Waveform(np.zeros(0, np.float32), self.rate)
        padded = torch.tensor([[codes + codes[-1:] * (MIN_CODES - len(codes))]])
        audio = self.model.decode(audio_codes=padded.to(self.model.device)).audio_values[0, 0]
        return Waveform(audio[: len(codes) * self.model.config.hop_length].cpu().numpy(), self.rate)

"""Kyutai's Mimi codec, with its codebooks flattened: each frame's codes, frame after frame."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import MimiModel

from preftts.data.audio import Waveform
from preftts.errors import InputError
from preftts.models.layers import freeze_layers, has_bfloat16
from preftts.models.protocols import speech_codes
from preftts.models.registry import parse_options
from preftts.models.seanet import PlanarSeanet
from preftts.weights import from_pretrained

# A CPU keeps kernels for only so many lengths. Mimi is causal, so padding changes nothing.
FRAME_STEP = 3


@dataclass(frozen=True)
class MimiOptions:
    codebooks: int = 8
    precision: str = "float32"  # or bfloat16, where the processor has it

    def __post_init__(self) -> None:
        if self.precision not in ("float32", "bfloat16"):
            raise ValueError("precision must be float32 or bfloat16")


class Mimi:
    def __init__(self, source: str, options: Mapping[str, Any], device: str) -> None:
        settings = parse_options(MimiOptions, options)
        self.model = model = from_pretrained(MimiModel, source).to(device).requires_grad_(False)
        config = model.config
        if settings.codebooks not in range(1, config.num_quantizers + 1):
            raise InputError(f"options: codebooks must be from 1 to {config.num_quantizers}")
        if not config.use_causal_conv or config.pad_mode != "constant":
            raise InputError(f"{source} does not have Mimi's causal convolutions")
        self.codebooks = settings.codebooks
        self.code_count: int = config.codebook_size
        self.rate: int = config.sampling_rate
        self.hop: int = config.frame_size
        halved = settings.precision == "bfloat16" and has_bfloat16(device)
        self.dtype = torch.bfloat16 if halved else torch.float32
        encoder, decoder = model.encoder.to(self.dtype), model.decoder.to(self.dtype)
        encoder.encoder_seanet = PlanarSeanet(encoder.encoder_seanet)
        decoder.decoder_seanet = PlanarSeanet(decoder.decoder_seanet)
        freeze_layers(encoder.encoder_transformer)
        freeze_layers(decoder.decoder_transformer)

    @property
    def codebook(self) -> Tensor:
        """What each code stands for: [codebooks, codes, size]."""
        quantizer = self.model.quantizer
        layers = [
            *quantizer.semantic_residual_vector_quantizer.layers,
            *quantizer.acoustic_residual_vector_quantizer.layers,
        ]
        return torch.stack([layer.codebook.embed for layer in layers[: self.codebooks]]).cpu()

    @torch.inference_mode()
    def encode(self, waveform: Waveform, shifts: int = 1) -> list[list[int]]:
        samples = torch.tensor(waveform.at_rate(self.rate).samples, device=self.model.device)
        return [self._encode(samples[shift * self.hop // shifts :]) for shift in range(shifts)]

    def _encode(self, samples: Tensor) -> list[int]:
        if not (frames := math.ceil(len(samples) / self.hop)):
            return []
        padded = functional.pad(samples, (0, -len(samples) % (FRAME_STEP * self.hop)))
        latents = self.model.encoder(padded[None, None].to(self.dtype)).latents[..., :frames]
        codes: Tensor = self.model.quantizer.encode(latents.float(), self.codebooks)
        return codes[:, 0].T.flatten().tolist()

    @torch.inference_mode()
    def decode(self, codes: Sequence[int], voice: Waveform | None = None) -> Waveform:
        """A last frame that lacks some of its codes is left out."""
        codes = speech_codes(codes, self)
        if not (frames := len(codes) // self.codebooks):
            return Waveform(np.zeros(0, np.float32), self.rate)
        grid = torch.tensor(codes[: frames * self.codebooks]).view(1, frames, -1).mT
        latents = self.model.quantizer.decode(grid.to(self.model.device))
        padded = functional.pad(latents.to(self.dtype), (0, -frames % FRAME_STEP))
        audio = self.model.decoder(padded).audio_values[0, 0, : frames * self.hop]
        return Waveform(audio.float().cpu().numpy(), self.rate)

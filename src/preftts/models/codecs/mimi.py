"""Kyutai's Mimi codec."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import MimiModel

from preftts.common.errors import InputError
from preftts.common.weights import from_pretrained
from preftts.data.audio import Waveform
from preftts.data.codes import Codes
from preftts.models.codecs.codec import Codec
from preftts.models.codecs.seanet import PlanarSeanet
from preftts.models.layers import freeze_layers, has_bfloat16
from preftts.models.registry import parse_options

# A CPU keeps kernels for only so many lengths. Mimi is causal, so padding changes nothing.
FRAME_STEP = 3


@dataclass(frozen=True)
class MimiOptions:
    codebooks: int = 8
    precision: str = "float32"  # or bfloat16, where the processor has it

    def __post_init__(self) -> None:
        if self.precision not in ("float32", "bfloat16"):
            raise ValueError("precision must be float32 or bfloat16")


class Mimi(Codec):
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
    def code_vectors(self) -> Tensor:
        quantizer = self.model.quantizer
        layers = [
            *quantizer.semantic_residual_vector_quantizer.layers,
            *quantizer.acoustic_residual_vector_quantizer.layers,
        ]
        return torch.stack([layer.codebook.embed for layer in layers[: self.codebooks]]).cpu()

    @torch.inference_mode()
    def encode(self, waveforms: Sequence[Waveform], shifts: int = 1) -> list[list[Codes]]:
        clips = (torch.tensor(waveform.at_rate(self.rate).samples) for waveform in waveforms)
        offsets = [shift * self.hop // shifts for shift in range(shifts)]
        return [[self._encode(clip[at:].to(self.model.device)) for at in offsets] for clip in clips]

    def _encode(self, samples: Tensor) -> Codes:
        if not (frames := math.ceil(len(samples) / self.hop)):
            return np.zeros((0, self.codebooks), np.int64)
        padded = functional.pad(samples, (0, -len(samples) % (FRAME_STEP * self.hop)))
        latents = self.model.encoder(padded[None, None].to(self.dtype)).latents[..., :frames]
        codes: Tensor = self.model.quantizer.encode(latents.float(), self.codebooks)
        return codes[:, 0].T.cpu().numpy()

    @torch.inference_mode()
    def decode(self, codes: Sequence[Codes], voices: Sequence[Waveform | None]) -> list[Waveform]:
        return list(map(self._decode, codes))

    def _decode(self, codes: Codes) -> Waveform:
        if not (frames := len(codes)):
            return Waveform(np.zeros(0, np.float32), self.rate)
        latents = self.model.quantizer.decode(
            torch.tensor(codes, device=self.model.device)[None].mT
        )
        padded = functional.pad(latents.to(self.dtype), (0, -frames % FRAME_STEP))
        audio = self.model.decoder(padded).audio_values[0, 0, : frames * self.hop]
        return Waveform(audio.float().cpu().numpy(), self.rate)

"""A single-codebook codec at 25 codes a second: k-means over stacked WORLD frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from preftts.common.weights import fetch_file
from preftts.data.audio import Waveform
from preftts.from_scratch import vocoder
from preftts.from_scratch.conv import ConvStack, stack_frames
from preftts.from_scratch.shapes import CODEC_RATE

FRAMES_PER_CODE = 4


@dataclass(frozen=True)
class WorldCodec:
    mean: Tensor  # [FRAME_SIZE]
    scale: Tensor  # [FRAME_SIZE]
    codebook: Tensor  # [codes, FRAMES_PER_CODE * FRAME_SIZE]
    refiner: ConvStack  # predicts what quantising lost from the neighbouring codes

    @classmethod
    def load(cls, folder: Path) -> Self:
        tensors = load_file(folder / "codebook.safetensors")
        return cls(**tensors, refiner=ConvStack.load(folder / "refiner.safetensors"))

    def save(self, folder: Path) -> None:
        tensors = {"mean": self.mean, "scale": self.scale, "codebook": self.codebook}
        save_file(tensors, folder / "codebook.safetensors")
        self.refiner.save(folder / "refiner.safetensors")

    @property
    def code_count(self) -> int:
        return len(self.codebook)

    @property
    def code_vectors(self) -> Tensor:
        return self.codebook

    def quantise(self, vectors: Tensor) -> Tensor:
        return torch.cdist(vectors, self.codebook).argmin(1)

    def refine(self, centroids: Tensor, valid: Tensor | None = None) -> Tensor:
        refined: Tensor = centroids + self.refiner(centroids, valid)
        return refined

    def encode(self, waveform: Waveform, shifts: int = 1) -> list[list[int]]:
        frames = (torch.from_numpy(vocoder.analyse(waveform)) - self.mean) / self.scale
        offsets = [shift * FRAMES_PER_CODE // shifts for shift in range(shifts)]
        return [self.quantise(stacked_frames(frames, offset)).tolist() for offset in offsets]

    @torch.inference_mode()
    def decode(self, codes: Sequence[int], voice: Waveform | None = None) -> Waveform:
        if not codes:
            return Waveform(np.zeros(0, np.float32), CODEC_RATE)
        frames = self.refine(self.codebook[None, list(codes)]).reshape(-1, vocoder.FRAME_SIZE)
        return vocoder.synthesise((frames * self.scale + self.mean).numpy())


def load(source: str, options: Mapping[str, Any], device: str) -> WorldCodec:
    return WorldCodec.load(fetch_file(source, "codebook.safetensors").parent)


def stacked_frames(frames: Tensor, offset: int = 0) -> Tensor:
    """One vector per code, starting `offset` frames in."""
    return stack_frames(frames[min(offset, len(frames) - 1) :], FRAMES_PER_CODE)

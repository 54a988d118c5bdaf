"""A codec at 25 frames a second: residual k-means over stacked WORLD frames."""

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
from preftts.data.codes import Codes
from preftts.from_scratch import vocoder
from preftts.from_scratch.conv import ConvStack, stack_frames
from preftts.from_scratch.shapes import CODEC_RATE
from preftts.models.codecs.codec import Codec

FRAMES_PER_CODE = 4


@dataclass
class WorldCodec(Codec):
    mean: Tensor  # [FRAME_SIZE]
    scale: Tensor  # [FRAME_SIZE]
    codebook: Tensor  # [codes, FRAMES_PER_CODE * FRAME_SIZE], or several of them stacked
    refiner: ConvStack  # predicts what quantising lost from the neighbouring codes

    @classmethod
    def load(cls, folder: Path) -> Self:
        tensors = load_file(folder / "codebook.safetensors")
        return cls(**tensors, refiner=ConvStack.load(folder / "refiner.safetensors"))

    def save(self, folder: Path) -> None:
        tensors = {"mean": self.mean, "scale": self.scale, "codebook": self.codebook}
        save_file(tensors, folder / "codebook.safetensors")
        self.refiner.save(folder / "refiner.safetensors")

    def __post_init__(self) -> None:
        self.books = self.codebook.view(-1, *self.codebook.shape[-2:])
        self.codebooks, self.code_count, _ = self.books.shape

    @property
    def code_vectors(self) -> Tensor:
        return self.codebook

    def quantise(self, vectors: Tensor) -> Tensor:
        """[frames, codebooks]. Each codebook takes what those before it have left."""
        codes = []
        for book in self.books:
            codes.append(nearest(vectors, book))
            vectors = vectors - book[codes[-1]]
        return torch.stack(codes, 1)

    def centroids(self, codes: Tensor) -> Tensor:
        return self.books[torch.arange(self.codebooks), codes].sum(1)

    def refine(self, centroids: Tensor, valid: Tensor | None = None) -> Tensor:
        refined: Tensor = centroids + self.refiner(centroids, valid)
        return refined

    def encode(self, waveforms: Sequence[Waveform], shifts: int = 1) -> list[list[Codes]]:
        clips = ((torch.from_numpy(vocoder.analyse(w)) - self.mean) / self.scale for w in waveforms)
        offsets = [shift * FRAMES_PER_CODE // shifts for shift in range(shifts)]
        return [[self.quantise(stacked_frames(c, at)).numpy() for at in offsets] for c in clips]

    def decode(self, codes: Sequence[Codes], voices: Sequence[Waveform | None]) -> list[Waveform]:
        return list(map(self._decode, codes))

    @torch.inference_mode()
    def _decode(self, codes: Codes) -> Waveform:
        if not len(codes):
            return Waveform(np.zeros(0, np.float32), CODEC_RATE)
        frames = self.refine(self.centroids(torch.tensor(codes))[None]).reshape(
            -1, vocoder.FRAME_SIZE
        )
        return vocoder.synthesise((frames * self.scale + self.mean).numpy())


def nearest(vectors: Tensor, book: Tensor) -> Tensor:
    return torch.cdist(vectors, book).argmin(1)


def load(source: str, options: Mapping[str, Any], device: str) -> WorldCodec:
    return WorldCodec.load(fetch_file(source, "codebook.safetensors").parent)


def stacked_frames(frames: Tensor, offset: int = 0) -> Tensor:
    """One vector per code, starting `offset` frames in."""
    return stack_frames(frames[min(offset, len(frames) - 1) :], FRAMES_PER_CODE)

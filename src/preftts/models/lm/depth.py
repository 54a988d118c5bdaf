"""Frames of several codebooks: one backbone step for each, and a small network within it."""

from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

COMPONENTS = 64  # of each codebook's vectors; the heads cost in proportion
EMBEDDING_SCALE = 0.02  # that of the backbone's own embeddings


class Depth(nn.Module):
    """Its inputs and heads are tied to the codec's vectors, so codes that sound alike learn alike.

    A code's logits come from the backbone's state and the sum of the frame's earlier embeddings.
    The class after the codes is the end, which only a frame's first place can hold.
    """

    vectors: Tensor  # [codebooks, codes, size]

    def __init__(self, vectors: Tensor, width: int) -> None:
        super().__init__()
        self.codebooks, codes, size = vectors.shape
        self.register_buffer("vectors", vectors)
        self.inputs = nn.Parameter(torch.randn(self.codebooks, size, width) / size**0.5)
        self.places = nn.Parameter(torch.zeros(self.codebooks, width))
        self.earlier = nn.Linear(width, width, bias=False)
        self.mlp = nn.Sequential(
            nn.RMSNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.outputs = nn.Parameter(torch.randn(self.codebooks, width, size) / width**0.5 / 4)
        self.biases = nn.Parameter(torch.zeros(self.codebooks, codes))
        self.end = nn.Linear(width, 1)

    @classmethod
    def untrained(cls, vectors: Tensor, width: int) -> Self:
        centred = vectors - vectors.mean(1, keepdim=True)
        principal = centred @ torch.linalg.svd(centred, full_matrices=False).Vh[:, :COMPONENTS].mT
        scales = principal.std((1, 2), keepdim=True)
        depth = cls(principal / scales, width)
        # A later codebook only refines the sound, so it starts with less say.
        depth.inputs.data *= (scales / scales[0]).sqrt()
        return depth

    @classmethod
    def load(cls, path: Path) -> Self:
        state = load_file(path)
        depth = cls(state["vectors"], state["places"].shape[1])
        depth.load_state_dict(state)
        return depth

    def save(self, path: Path) -> None:
        save_file(self.state_dict(), path)

    def embed(self, codes: Tensor, place: int) -> Tensor:
        """[rows] to [rows, width]."""
        return self.vectors[place, codes].to(self.inputs.dtype) @ self.inputs[place]

    def embed_frames(self, frames: Tensor) -> Tensor:
        """The backbone's inputs: [frames, codebooks] to [frames, width]."""
        embedded = [self.embed(codes, place) for place, codes in enumerate(frames.T)]
        return self.as_input(torch.stack(embedded).sum(0))

    def as_input(self, summed: Tensor) -> Tensor:
        return EMBEDDING_SCALE * summed.to(self.inputs.dtype)

    def logits(self, states: Tensor, earlier: Tensor, place: int) -> Tensor:
        """[rows, classes] in float32, where `earlier` sums the embeddings before `place`."""
        hidden = states + self.places[place] + self.earlier(earlier)
        query = (hidden + self.mlp(hidden)) @ self.outputs[place]
        end = self.end(states) if place == 0 else states.new_full((len(states), 1), -torch.inf)
        with torch.autocast(states.device.type, enabled=False):
            vectors = self.vectors[place]
            query = query.float() * vectors.shape[1] ** -0.25
            logits = functional.linear(query, vectors, self.biases[place].float())
        return torch.cat([logits, end.float()], 1)

    def frame_logits(self, states: Tensor, frames: Tensor) -> Tensor:
        """Every place's logits, given the frames' own codes: [frames, codebooks, classes]."""
        earlier, logits = torch.zeros_like(states), []
        for place in range(self.codebooks):
            if place:
                earlier = earlier + self.embed(frames[:, place - 1], place - 1)
            logits.append(self.logits(states, earlier, place))
        return torch.stack(logits, 1)

"""The residual convolution stack behind the codec's refiner and the reward recogniser."""

from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from preftts.from_scratch.shapes import ConvShape
from preftts.models.layers import Conv1d

KERNEL = 5


class ConvStack(nn.Module):
    """Maps [batch, time, inputs] to [batch, time, outputs]."""

    def __init__(self, inputs: int, outputs: int, shape: ConvShape) -> None:
        super().__init__()
        width = shape.width
        self.first = nn.Linear(inputs, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(shape.layers))
        self.convs = nn.ModuleList(
            Conv1d(width, width, KERNEL, padding=KERNEL // 2) for _ in range(shape.layers)
        )
        self.last = nn.Linear(width, outputs)

    def forward(self, frames: Tensor, valid: Tensor | None = None) -> Tensor:
        """`valid` [batch, time] hides padding, so that a clip gives what it gives alone."""
        hidden = self.first(frames)
        for norm, conv in zip(self.norms, self.convs, strict=True):
            normed = norm(hidden) if valid is None else norm(hidden) * valid[..., None]
            hidden = hidden + nn.functional.gelu(conv(normed.mT)).mT
        output: Tensor = self.last(hidden)
        return output

    def save(self, path: Path) -> None:
        save_file(self.state_dict(), path)

    @classmethod
    def load(cls, path: Path) -> Self:
        state = load_file(path)
        width, inputs = state["first.weight"].shape
        layers = sum(name.startswith("convs.") and name.endswith(".bias") for name in state)
        stack = cls(inputs, len(state["last.bias"]), ConvShape(layers, width))
        stack.load_state_dict(state)
        return stack.eval()


def pad_frames(clips: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Clips of [time, size] as one batch, with the mask of its real frames."""
    batch = nn.utils.rnn.pad_sequence(clips, batch_first=True)
    lengths = torch.tensor([len(clip) for clip in clips])
    return batch, (torch.arange(batch.shape[1]) < lengths[:, None]).to(batch.device)


def stack_frames(frames: Tensor, count: int) -> Tensor:
    """Join every `count` frames into one, repeating the last frame to fill the last group."""
    padding = frames[-1:].expand(-len(frames) % count, -1)
    return torch.cat([frames, padding]).reshape(-1, count * frames.shape[1])

"""Mimi's causal convolution stacks with the channels innermost, as a CPU runs them fastest."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.models.mimi.modeling_mimi import MimiConv1d, MimiConvTranspose1d

from preftts.models.layers import FrozenLinear


class _Conv(nn.Module):
    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.conv, self.history = layer.conv, int(layer.padding_total)
        self.weight = self.conv.weight[:, :, None].contiguous(memory_format=torch.channels_last)

    def forward(self, planar: Tensor, padding_cache: None = None) -> Tensor:
        conv = self.conv
        if self.history:
            planar = functional.pad(planar, (self.history, 0))
        return functional.conv2d(
            planar, self.weight, conv.bias, (1, *conv.stride), 0, (1, *conv.dilation)
        )


class _WindowedConv(nn.Module):
    """As a linear layer on each window, where the weights outweigh the windows' copy."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        conv, self.history = layer.conv, int(layer.padding_total)
        (self.kernel,), (self.stride,) = conv.kernel_size, conv.stride
        self.linear = FrozenLinear(conv.weight.mT.flatten(1), conv.bias)

    @staticmethod
    def suits(conv: nn.Conv1d) -> bool:
        """Also a single channel, from which torch would not keep the channels innermost."""
        return conv.dilation == (1,) and (conv.in_channels == 1 or conv.in_channels >= 256)

    def forward(self, planar: Tensor, padding_cache: None = None) -> Tensor:
        steps = functional.pad(planar[:, :, 0].mT, (0, 0, self.history, 0))
        windows = steps.unfold(1, self.kernel, self.stride).mT.flatten(2)
        return self.linear(windows.contiguous())[:, None].permute(0, 3, 1, 2)


class _Upsample(nn.Module):
    """Its kernel is two strides long, so a step's samples are linear in it and the step before."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        conv, (self.stride,) = layer.conv, layer.conv.stride
        now, later = conv.weight.permute(2, 1, 0).chunk(2)
        weight = torch.cat([later, now], 2).flatten(0, 1)
        self.linear = FrozenLinear(weight, conv.bias.repeat(self.stride))

    def forward(self, planar: Tensor) -> Tensor:
        steps = planar[:, :, 0].mT
        before = functional.pad(steps, (0, 0, 1, -1))
        samples = self.linear(torch.cat([before, steps], 2))
        return samples.reshape(len(steps), 1, steps.shape[1] * self.stride, -1).permute(0, 3, 1, 2)


class PlanarSeanet(nn.Module):
    """Stands in for a stack, on whole frames. It can no longer be trained, moved or cast."""

    def __init__(self, stack: nn.Module) -> None:
        super().__init__()
        self.stack = stack
        for name, layer in list(stack.named_modules()):
            if isinstance(layer, MimiConv1d):
                kind = _WindowedConv if _WindowedConv.suits(layer.conv) else _Conv
                stack.set_submodule(name, kind(layer))
            elif isinstance(layer, MimiConvTranspose1d):
                stack.set_submodule(name, _Upsample(layer))

    def forward(self, signal: Tensor, padding_cache: None = None) -> Tensor:
        planar: Tensor = self.stack(
            signal[:, :, None].contiguous(memory_format=torch.channels_last)
        )
        return planar[:, :, 0]

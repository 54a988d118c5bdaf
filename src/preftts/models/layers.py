"""Linear and convolutional layers as a CPU runs them fastest."""

from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional

ROW_STEP = 8  # oneDNN compiles a kernel for each number of rows, which takes a millisecond
TRAINING_ROW_STEP = 64
FEW_ROWS = 512


class FrozenLinear:
    """`functional.linear` without gradients.

    On a CPU it calls oneDNN, which is up to twice as fast as torch's default on AMD processors.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, pack: bool = True) -> None:
        """Packing copies the weight into the kernel's layout, which each call would else do."""
        usable = weight.dtype == torch.float32 or has_bfloat16(weight.device.type)
        self.is_onednn = weight.is_cpu and usable and torch.backends.mkldnn.is_available()
        if self.is_onednn and pack:
            weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), FEW_ROWS // 4)
        self.weight, self.bias = weight, bias

    def __call__(self, inputs: Tensor) -> Tensor:
        if not self.is_onednn:
            return functional.linear(inputs, self.weight, self.bias)
        rows = inputs.reshape(-1, inputs.shape[-1])
        if ROW_STEP < (count := len(rows)) < FEW_ROWS and count % ROW_STEP:
            rows = functional.pad(rows, (0, 0, 0, -count % ROW_STEP))
        product: Tensor = torch.ops.mkldnn._linear_pointwise(
            rows, self.weight, self.bias, "none", [], ""
        )
        return product[:count].view(*inputs.shape[:-1], -1)


class _FrozenLinear(nn.Linear):
    @cached_property
    def _frozen(self) -> FrozenLinear:
        # The module keeps its own weight, so a packed float32 one would double the memory.
        return FrozenLinear(self.weight, self.bias, pack=self.weight.dtype == torch.bfloat16)

    def forward(self, input: Tensor) -> Tensor:
        return self._frozen(input)


class Conv1d(nn.Conv1d):
    """With the channels innermost, a layout that torch has only for two dimensions."""

    def forward(self, input: Tensor) -> Tensor:
        planar = input[:, :, None].contiguous(memory_format=torch.channels_last)
        sizes = ((1, *self.stride), (0, int(self.padding[0])), (1, *self.dilation))
        return functional.conv2d(planar, self.weight[:, :, None], self.bias, *sizes, self.groups)[
            :, :, 0
        ]


def freeze_layers(model: nn.Module) -> None:
    """Route a model's layers through those here. It can no longer be trained."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = _FrozenLinear
        elif type(module) is nn.Conv1d and module.padding == (0,):
            module.__class__ = Conv1d


def to_usual_rows(rows: Tensor) -> Tensor:
    """Under autocast on a CPU, padded with zeros to one of few sizes, whose kernels are kept."""
    if not (rows.is_cpu and torch.is_autocast_enabled("cpu")):
        return rows
    return functional.pad(rows, (0, 0) * (rows.ndim - 1) + (0, -len(rows) % TRAINING_ROW_STEP))


def has_bfloat16(device: str) -> bool:
    """Whether it computes in bfloat16 itself. Emulating that is slower than float32."""
    if device.startswith("cuda"):
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())

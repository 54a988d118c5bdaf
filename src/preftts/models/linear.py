"""Linear layers for inference."""

import torch
from torch import Tensor, nn


def frozen_linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`functional.linear` without gradients.

    On a CPU it calls oneDNN, which is twice as fast as torch's default on AMD processors.
    """
    if rows.is_cpu and rows.dtype == torch.float32 and torch.backends.mkldnn.is_available():
        product: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
        return product
    return nn.functional.linear(rows, weight, bias)


class _FrozenLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return frozen_linear(input, self.weight, self.bias)


def freeze_linears(model: nn.Module) -> None:
    """Route a model's linear layers through `frozen_linear`. It can no longer be trained."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = _FrozenLinear

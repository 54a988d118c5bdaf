import copy

import pytest
import torch
from torch import nn

from preftts.models.layers import Conv1d, freeze_layers


@pytest.mark.parametrize("frames", [3, 13, 64, 700])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 3e-2)])
def test_frozen_layers_give_what_torchs_do(frames, dtype, tolerance):
    torch.manual_seed(0)
    plain = nn.Sequential(nn.Conv1d(4, frames, 3, stride=2, dilation=2), nn.Linear(8, 5))
    freeze_layers(frozen := copy.deepcopy(plain))
    inputs = torch.randn(1, 4, 19)
    with torch.inference_mode():
        found = frozen.to(dtype)(inputs.to(dtype)).float()
        torch.testing.assert_close(found, plain(inputs), atol=tolerance, rtol=0)


def test_the_convolution_trains_as_torchs_does():
    torch.manual_seed(0)
    plain, ours, inputs = (
        nn.Conv1d(4, 6, 5, padding=2),
        Conv1d(4, 6, 5, padding=2),
        torch.randn(2, 4, 9),
    )
    ours.load_state_dict(plain.state_dict())
    for layer in (plain, ours):
        layer(inputs).square().sum().backward()
    torch.testing.assert_close(ours.weight.grad, plain.weight.grad)

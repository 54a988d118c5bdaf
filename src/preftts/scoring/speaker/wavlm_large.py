"""seed-tts-eval's speaker encoder: an ECAPA-TDNN over a mix of WavLM-large's layers.

The modules are named as the published checkpoint names them.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import WavLMModel

from preftts.common.weights import fetch_file, load_weights, read_state
from preftts.scoring.fairseq_weights import load_encoder, under
from preftts.scoring.unbatched import UnbatchedEncoder

FILE = "wavlm_large_finetune.pth"
CHANNELS, BANDS, BOTTLENECK, EMBEDDING_SIZE = 512, 8, 128, 256
DILATIONS = {"layer2": 2, "layer3": 3, "layer4": 4}


class _Unit(nn.Module):
    def __init__(self, inputs: int = CHANNELS, kernel: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv1d(inputs, CHANNELS, kernel, padding="same")
        self.bn = nn.BatchNorm1d(CHANNELS)

    def forward(self, frames: Tensor) -> Tensor:
        output: Tensor = self.bn(self.conv(frames).relu())
        return output


class _Bands(nn.Module):
    """Each band of channels also sees the output of the one before. The last passes through."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        size, count = CHANNELS // BANDS, BANDS - 1
        self.convs = nn.ModuleList(
            nn.Conv1d(size, size, 3, padding="same", dilation=dilation) for _ in range(count)
        )
        self.bns = nn.ModuleList(nn.BatchNorm1d(size) for _ in range(count))

    def forward(self, frames: Tensor) -> Tensor:
        *bands, last = frames.chunk(BANDS, dim=1)
        outputs = [torch.zeros_like(last)]
        for band, conv, norm in zip(bands, self.convs, self.bns, strict=True):
            outputs.append(norm(conv(band + outputs[-1]).relu()))
        return torch.cat([*outputs[1:], last], dim=1)


class _Block(nn.Module):
    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.Conv1dReluBn1, self.Conv1dReluBn2 = _Unit(), _Unit()
        self.Res2Conv1dReluBn = _Bands(dilation)
        self.SE_Connect = nn.ModuleDict(
            {"linear1": nn.Linear(CHANNELS, BOTTLENECK), "linear2": nn.Linear(BOTTLENECK, CHANNELS)}
        )

    def forward(self, frames: Tensor) -> Tensor:
        hidden: Tensor = self.Conv1dReluBn2(self.Res2Conv1dReluBn(self.Conv1dReluBn1(frames)))
        squeeze, excite = self.SE_Connect.values()
        gains: Tensor = excite(squeeze(hidden.mean(2)).relu()).sigmoid()
        return frames + hidden * gains[..., None]


class _Head(nn.Module):
    def __init__(self, states: int, width: int) -> None:
        super().__init__()
        joined = len(DILATIONS) * CHANNELS
        self.feature_weight = nn.Parameter(torch.empty(states))
        self.layer1 = _Unit(width, kernel=5)
        for name, dilation in DILATIONS.items():
            self.add_module(name, _Block(dilation))
        self.conv = nn.Conv1d(joined, joined, 1)
        self.pooling = nn.ModuleDict(
            {
                "linear1": nn.Conv1d(joined, BOTTLENECK, 1),
                "linear2": nn.Conv1d(BOTTLENECK, joined, 1),
            }
        )
        self.bn = nn.BatchNorm1d(2 * joined)
        self.linear = nn.Linear(2 * joined, EMBEDDING_SIZE)

    def forward(self, states: Tensor) -> Tensor:
        """`states` is [layers, time, width]."""
        mixed = torch.einsum("l,ltw->wt", self.feature_weight.softmax(0), states)
        outputs = [self.layer1(functional.instance_norm(mixed[None]))]
        for name in DILATIONS:
            outputs.append(self.get_submodule(name)(outputs[-1]))
        frames = self.conv(torch.cat(outputs[1:], dim=1)).relu()
        first, second = self.pooling.values()
        attention = second(first(frames).tanh()).softmax(2)
        mean = (attention * frames).sum(2)
        deviation = ((attention * frames**2).sum(2) - mean**2).clamp(min=1e-9).sqrt()
        embedding: Tensor = self.linear(self.bn(torch.cat([mean, deviation], dim=1)))
        return embedding


class WavlmLarge(UnbatchedEncoder):
    def __init__(self, source: str, device: str) -> None:
        path = fetch_file(source, FILE)
        state = read_state(path)
        self.encoder = load_encoder(
            WavLMModel,
            under("feature_extract.model.", state),
            path,
            feat_extract_norm="layer",
            do_stable_layer_norm=True,
        ).to(device)
        config = self.encoder.config
        self.head = _Head(config.num_hidden_layers + 1, config.hidden_size).to(device).eval()
        load_weights(self.head, state, path)
        self._inputs: list[Tensor] = []
        for layer in self.encoder.encoder.layers:
            layer.register_forward_pre_hook(lambda _, given: self._inputs.append(given[0]))

    def _embed(self, samples: Tensor) -> Tensor:
        self._inputs.clear()
        normalised = functional.layer_norm(samples, samples.shape).to(self.encoder.device)
        output = self.encoder(normalised[None]).last_hidden_state
        embedding: Tensor = self.head(torch.cat([*self._inputs, output]))
        return embedding

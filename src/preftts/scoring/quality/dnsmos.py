"""DNSMOS P.835 (Reddy et al., 2022), on the weights that Microsoft's `speechmos` package holds.

It repeats a short clip and averages windows of 9 s, one a second. Nearly all of its work is in
four convolutions that look only four frames each way, so we run those once for all windows.
"""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import onnx
import torch
from google.protobuf.message import DecodeError
from torch import Tensor
from torch.nn import functional

from preftts.common.errors import InputError
from preftts.common.weights import fetch_file
from preftts.data.audio import Waveform

FILE = "sig_bak_ovr.onnx"
RATE, HOP = 16_000, 160
WINDOW_SECONDS, WINDOW_FRAMES, FRAMES_PER_SECOND = 9.01, 900, 100
WINDOW_SAMPLES = int(WINDOW_SECONDS * RATE)
POWER_FLOOR = 1e-12
SHARED_LAYERS = 4  # each reaches one frame further
CHUNK_FRAMES = 64  # keeps the widest layer in a CPU's cache
# From the network's three outputs to opinion scores, highest power first.
CALIBRATION = {
    "dnsmos_sig": (-0.08397278, 1.22083953, 0.0052439),
    "dnsmos_bak": (-0.13166888, 1.60915514, -0.39604546),
    "dnsmos": (-0.06766283, 1.11546468, 0.04602535),
}
KERNEL_SHAPES = [(128, 1), (64, 128), (64, 64), (32, 64), (32, 32), (32, 32), (64, 32)]


class Dnsmos:
    metrics = tuple(CALIBRATION)

    def __init__(self, source: str, device: str) -> None:
        bundled = distribution("speechmos").locate_file("speechmos/dnsmos_models")
        path = fetch_file(source or str(bundled), FILE)
        weights = _read_weights(path, device)
        if [tuple(kernel.shape[:2]) for kernel, *_ in weights["Conv"][2:]] != KERNEL_SHAPES:
            raise InputError(f"{path} is not DNSMOS's {FILE}")
        (real,), (imaginary,), *convolutions = weights["Conv"]
        self.fourier = torch.cat([real, imaginary])[..., 0].T
        self.convolutions = [
            (kernel.to(memory_format=torch.channels_last), bias) for kernel, bias in convolutions
        ]
        self.dense = [(w, b) for (w,), (b,) in zip(weights["MatMul"], weights["Add"], strict=True)]

    @torch.inference_mode()
    def assess(self, waveform: Waveform) -> list[float]:
        samples = waveform.at_rate(RATE).samples.clip(-1, 1)
        # A clip of whole frames repeats frame for frame, so one period of them is enough.
        period = None if len(samples) % HOP else len(samples) // HOP
        while len(samples) < WINDOW_SAMPLES:
            samples = np.tile(samples, 2)
        starts = _window_starts(len(samples))
        frames = torch.from_numpy(samples).to(self.fourier.device).unfold(0, 2 * HOP, HOP)
        power = (frames @ self.fourier).unflatten(1, (2, -1)).square().sum(1)
        spectrum = power.clamp(min=POWER_FLOOR).log10()
        reach = SHARED_LAYERS
        inner = starts[-1] + WINDOW_FRAMES - 2 * reach
        shared = self._shared(spectrum[: min(inner, period or inner) + 2 * reach])
        outputs = []
        for start in starts:
            window = spectrum[start : start + WINDOW_FRAMES]
            # The frames at a window's ends see its zero padding, so they are its own.
            ends = self._trunk(torch.stack([window[: 2 * reach], window[-2 * reach :]]))
            middle = torch.arange(start, start + WINDOW_FRAMES - 2 * reach) % len(shared)
            outputs.append(
                self._head(torch.cat([ends[0, :reach], shared[middle], ends[1, reach:]]))
            )
        raw = torch.stack(outputs).cpu().double().numpy().T
        pairs = zip(CALIBRATION.values(), raw, strict=True)
        return [float(np.polyval(curve, values).mean()) for curve, values in pairs]

    def _shared(self, spectrum: Tensor) -> Tensor:
        """The trunk's output for all frames but those at the ends."""
        reach = SHARED_LAYERS
        starts = range(0, len(spectrum) - 2 * reach, CHUNK_FRAMES)
        chunks = (spectrum[None, start : start + CHUNK_FRAMES + 2 * reach] for start in starts)
        return torch.cat([self._trunk(chunk, time_padding=0)[0] for chunk in chunks])

    def _trunk(self, spectra: Tensor, time_padding: int = 1) -> Tensor:
        """[batch, time, bins] to [batch, time, bins, channels]."""
        hidden = spectra[:, None]
        for kernel, bias in self.convolutions[:SHARED_LAYERS]:
            hidden = functional.conv2d(hidden, kernel, bias, padding=(time_padding, 1)).relu_()
        return hidden.permute(0, 2, 3, 1)

    def _head(self, window: Tensor) -> Tensor:
        hidden = window[None].permute(0, 3, 1, 2)
        for kernel, bias in self.convolutions[SHARED_LAYERS:]:
            pooled = functional.max_pool2d(hidden, 2)
            hidden = functional.conv2d(pooled, kernel, bias, padding=1).relu_()
        hidden = hidden.amax((0, 2, 3))
        for index, (weight, bias) in enumerate(self.dense):
            hidden = (hidden.relu() if index else hidden) @ weight + bias
        return hidden


def _window_starts(samples: int) -> list[int]:
    """In frames. The original skips a window that rounding leaves one sample short, so we do."""
    seconds = range(int(samples // RATE - WINDOW_SECONDS) + 1)
    return [
        second * FRAMES_PER_SECOND
        for second in seconds
        if int((second + WINDOW_SECONDS) * RATE) - second * RATE >= WINDOW_SAMPLES
    ]


def _read_weights(path: Path, device: str) -> dict[str, list[list[Tensor]]]:
    """By operation: the stored tensors of each node that has any, in the graph's order."""
    try:
        graph = onnx.load(path).graph
    except (OSError, DecodeError) as error:
        raise InputError(f"cannot load DNSMOS from {path}: {error}") from error
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    weights: dict[str, list[list[Tensor]]] = {"Conv": [], "MatMul": [], "Add": []}
    for node in graph.node:
        own = [torch.tensor(stored[name], device=device) for name in node.input if name in stored]
        if own and node.op_type in weights:
            weights[node.op_type].append(own)
    return weights

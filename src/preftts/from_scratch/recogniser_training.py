"""Fit the small CTC recogniser."""

from collections.abc import Iterable, Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from preftts.data.audio import Waveform
from preftts.from_scratch.conv import ConvStack, pad_frames
from preftts.from_scratch.shapes import ConvShape
from preftts.from_scratch.small_ctc import SmallCtc, features
from preftts.training.loop import Run, fit
from preftts.training.settings import Schedule


def train_recogniser(
    clips: Iterable[tuple[Waveform, Sequence[str]]], shape: ConvShape, schedule: Schedule, run: Run
) -> SmallCtc:
    """Train on waveforms with the symbols to write for them: characters and whole tags."""
    inputs, texts = zip(*((features(waveform), text) for waveform, text in clips), strict=True)
    alphabet = sorted({symbol for text in texts for symbol in text})
    labels = {symbol: label for label, symbol in enumerate(alphabet, start=1)}
    targets = [torch.tensor([labels[symbol] for symbol in text]) for text in texts]
    torch.manual_seed(run.seed)
    network = ConvStack(inputs[0].shape[1], len(alphabet) + 1, shape)

    def batch_loss(indices: list[int]) -> Iterator[dict[str, Tensor]]:
        frames, valid = pad_frames([inputs[index].to(run.device) for index in indices])
        loss = functional.ctc_loss(
            network(frames, valid).log_softmax(-1).transpose(0, 1),
            torch.cat([targets[index] for index in indices]).to(run.device),
            valid.sum(1),
            torch.tensor([len(targets[index]) for index in indices]),
            zero_infinity=True,  # a text with more letters than frames has no alignment
        )
        yield {"loss": loss}

    fit(network, batch_loss, len(inputs), schedule, run)
    return SmallCtc(network.cpu().eval(), alphabet)

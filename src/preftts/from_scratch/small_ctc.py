"""A convolutional CTC recogniser, cheap enough to reward every candidate on a CPU."""

import json
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from preftts.common.errors import InputError
from preftts.data.audio import Waveform
from preftts.data.audio.spectra import log_mel
from preftts.from_scratch.conv import ConvStack, stack_frames
from preftts.scoring.unbatched import UnbatchedRecogniser

HOP = 160
FRAMES_PER_STEP = 3  # 33 steps a second leave room for fast English, letter by letter
LOG_MEL_MEAN, LOG_MEL_DEVIATION = -7.0, 4.0


def features(waveform: Waveform) -> Tensor:
    spectrum = torch.from_numpy(log_mel(waveform, HOP))
    return stack_frames((spectrum - LOG_MEL_MEAN) / LOG_MEL_DEVIATION, FRAMES_PER_STEP)


@dataclass(frozen=True)
class SmallCtc(UnbatchedRecogniser):
    network: ConvStack
    alphabet: list[str]  # label 0 is the blank, label 1 the first character

    def save(self, folder: Path) -> None:
        self.network.save(folder / "network.safetensors")
        (folder / "alphabet.json").write_text(json.dumps(self.alphabet))

    def _transcribe(self, waveform: Waveform, language: str | None) -> str:
        frames = features(waveform).to(self.network.first.weight.device)
        labels = self.network(frames[None])[0].argmax(1).unique_consecutive().tolist()
        return "".join(self.alphabet[label - 1] for label in labels if label)


def load(source: str, device: str) -> SmallCtc:
    folder = Path(source)
    if not (folder / "alphabet.json").is_file():
        raise InputError(f"{folder} is not the folder of a trained recogniser")
    network = ConvStack.load(folder / "network.safetensors").to(device)
    return SmallCtc(network, json.loads((folder / "alphabet.json").read_bytes()))

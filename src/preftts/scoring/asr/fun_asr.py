"""Paraformer, SenseVoice and NV-Bench's NV-ASR, through funasr."""

import re
from unittest.mock import patch

import torch
from torch import Tensor, nn

from preftts.common.errors import InputError
from preftts.common.weights import fetch, read_state, require_weights
from preftts.data.audio import Waveform
from preftts.scoring.unbatched import RATE, UnbatchedRecogniser, padded

# funasr marks some plain functions for TorchScript, which torch no longer has.
with patch.object(torch.jit, "script", lambda function: function, create=True):
    from funasr import AutoModel

MIN_SECONDS = 0.1
_CONTROL_TOKEN = re.compile(r"<\|[^|]*\|>")


class Paraformer(UnbatchedRecogniser):
    architecture = "Paraformer"

    def __init__(self, source: str, device: str) -> None:
        folder = fetch(source)
        if not (folder / "config.yaml").is_file():
            raise InputError(f"{source} is not a funasr model: it has no config.yaml")
        try:
            with torch.random.fork_rng(devices=[]):  # funasr seeds the global generator
                self.auto = AutoModel(
                    model=str(folder.absolute()),  # a bare name could be one of its aliases
                    device=device,
                    ncpu=torch.get_num_threads(),
                    frontend_conf={"dither": 0.0},  # or a transcript varies from run to run
                    disable_update=True,
                    disable_pbar=True,
                    log_level="ERROR",
                )
        except (AssertionError, OSError, RuntimeError) as error:
            raise InputError(f"cannot load {source}: {error}") from error
        found = type(self.auto.model).__name__
        if self.architecture not in found:
            raise InputError(f"{source} is a {found}, not a {self.architecture}")
        # funasr itself skips weights that are missing or misshapen.
        weights = folder / "model.pt"
        require_weights(self.auto.model, read_state(weights), weights)

    def _transcribe(self, waveform: Waveform, language: str | None) -> str:
        samples = padded(waveform, MIN_SECONDS)
        results = self.auto.generate([samples], fs=RATE, language=language or "auto", use_itn=False)
        return _CONTROL_TOKEN.sub("", results[0].get("text", "")) if results else ""


class SenseVoice(Paraformer):
    architecture = "SenseVoice"


class NvAsr(SenseVoice):
    """It was trained with three query frames before the audio, where SenseVoice has four."""

    def __init__(self, source: str, device: str) -> None:
        super().__init__(source, device)
        self.auto.model.encoder.register_forward_pre_hook(_without_third_query)


def _without_third_query(_: nn.Module, inputs: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    frames, lengths = inputs
    return torch.cat([frames[:, :2], frames[:, 3:]], dim=1), lengths - 1

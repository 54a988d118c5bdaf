"""CosyVoice's speech tokenizer, flow model and vocoder, run by upstream's code in a worker."""

import base64
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from preftts.common.errors import InputError
from preftts.common.hashing import seed_for
from preftts.common.weights import fetch
from preftts.data.audio import Waveform
from preftts.data.records import Prompt
from preftts.models.codecs.worker import Worker
from preftts.models.lm.cosyvoice import CosyVoice2

SCRIPT = Path(__file__).with_name("cosyvoice_worker.py")
MIN_RATE, MIN_SECONDS, MAX_SECONDS = 16_000, 0.2, 30


class CosyVoiceCodec:
    def __init__(self, source: str, options: Mapping[str, Any], device: str) -> None:
        python, checkout = options.get("python"), Path(options.get("checkout") or "")
        if not python or not (checkout / "cosyvoice" / "cli").is_dir():
            raise InputError(
                "set compute.worker.checkout to a clone of FunAudioLLM/CosyVoice with its "
                "submodule, and compute.worker.python to an interpreter with its requirements"
            )
        environment = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
        if device != "cuda":
            environment["CUDA_VISIBLE_DEVICES"] = _visible(device)
        self.worker = Worker("the CosyVoice worker", [python, str(SCRIPT)], environment)
        folder = str(fetch(source).absolute())
        facts = self.worker.call("load", checkout=str(checkout.absolute()), folder=folder)
        self.rate: int = facts["rate"]
        self.code_count: int = facts["codes"]

    def encode(self, waveform: Waveform, shifts: int = 1) -> list[list[int]]:
        return [self.worker.call("encode", flac=_flac(waveform))]

    def decode(self, codes: Sequence[int], voice: Waveform | None = None) -> Waveform:
        # Given no codes, upstream would run its own language model.
        if not (codes := list(codes)):
            return Waveform(np.zeros(0, np.float32), self.rate)
        if voice is None:
            raise InputError("CosyVoice needs a voice prompt to render audio")
        audio = self.worker.call("decode", codes=codes, voice=_flac(voice), seed=seed_for(codes))
        return Waveform(np.frombuffer(base64.b64decode(audio), np.float32).copy(), self.rate)

    def upstream_logprobs(
        self, model: CosyVoice2, prompt: Prompt, codes: list[int]
    ) -> torch.Tensor:
        """[codes + 1, classes], from upstream's own tokenizer and language model."""
        return torch.tensor(
            self.worker.call("logprobs", **asdict(model.layout(prompt)), codes=codes)
        )


def _flac(waveform: Waveform) -> str:
    if waveform.seconds > MAX_SECONDS:
        raise InputError(f"it lasts {waveform.seconds:.0f} s; CosyVoice's limit is {MAX_SECONDS} s")
    usable = waveform.at_rate(max(waveform.rate, MIN_RATE)).at_least(MIN_SECONDS)
    return base64.b64encode(usable.to_flac()).decode()


def _visible(device: str) -> str:
    """Upstream takes the first GPU that it can see."""
    if device == "cpu":
        return ""
    index, visible = device.partition(":")[2], os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[int(index)] if visible else index

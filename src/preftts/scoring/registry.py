"""Scorers by name: `KIND` or `KIND:SOURCE`, the source being a hub name or a local path."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Literal, Protocol, get_args

from preftts.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from preftts.data.audio import Waveform

# Each module has `load(source, device)` and is imported only when it is used.
RECOGNISERS = {
    "whisper": "preftts.scoring.whisper",
    "ctc": "preftts.scoring.ctc",
    "trained": "preftts.scoring.small_ctc",
}
SPEAKER_ENCODERS = {"resemblyzer": "preftts.scoring.resemblyzer"}

PitchTracker = Literal["harvest", "dio"]
Metric = Literal["cer", "wer", "sim", "f0_rmse"]
METRICS: tuple[Metric, ...] = get_args(Metric)


class Recogniser(Protocol):
    def transcribe(
        self, waveforms: Sequence["Waveform"], languages: Sequence[str | None]
    ) -> list[str]: ...


class SpeakerEncoder(Protocol):
    def embed(self, waveforms: Sequence["Waveform"]) -> list["NDArray[np.float32] | None"]:
        """A unit vector per clip, or None where there is no speech to embed."""


def parse_name(name: str, kinds: Mapping[str, str]) -> tuple[str, str]:
    kind, _, source = name.partition(":")
    if kind not in kinds:
        raise InputError(f"unknown scorer {name!r}: its kind must be one of {', '.join(kinds)}")
    return kind, source


def load_recogniser(name: str, device: str) -> Recogniser:
    kind, source = parse_name(name, RECOGNISERS)
    if not source:
        raise InputError(f"the recogniser {name!r} needs a model: write {kind}:NAME_OR_FOLDER")
    recogniser: Recogniser = import_module(RECOGNISERS[kind]).load(source, device)
    return recogniser


def load_speaker_encoder(name: str, device: str) -> SpeakerEncoder:
    kind, source = parse_name(name, SPEAKER_ENCODERS)
    encoder: SpeakerEncoder = import_module(SPEAKER_ENCODERS[kind]).load(source, device)
    return encoder

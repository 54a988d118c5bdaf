"""Scorers by name: `KIND` or `KIND:SOURCE`, the source being a hub name or a local path."""

import json
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, get_args

from preftts.errors import InputError
from preftts.text.error_rates import Rate
from preftts.text.tags import Tags, find_tags, tag_name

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
DEFAULT_RECOGNISER = "whisper:openai/whisper-base"
SPEAKER_ENCODERS = {"resemblyzer": "preftts.scoring.resemblyzer"}
QUALITY_SCORERS = {"dnsmos": "preftts.scoring.dnsmos"}
# By metric: the scorer that gives it.
QUALITY_METRICS = dict.fromkeys(("dnsmos", "dnsmos_sig", "dnsmos_bak"), "dnsmos")

DECLARE_TAGS = "use one that writes tags, and list its spellings under `recogniser` in the tags"

PitchTracker = Literal["harvest", "dio"]
Metric = Literal[Rate, "sim", "f0_rmse", "dnsmos", "dnsmos_sig", "dnsmos_bak"]
METRICS: tuple[Metric, ...] = get_args(Metric)


class Recogniser(Protocol):
    def transcribe(
        self, waveforms: Sequence["Waveform"], languages: Sequence[str | None]
    ) -> list[str]: ...


class SpeakerEncoder(Protocol):
    def embed(self, waveforms: Sequence["Waveform"]) -> list["NDArray[np.float32] | None"]:
        """A unit vector per clip, or None where there is no speech to embed."""


class QualityScorer(Protocol):
    metrics: tuple[str, ...]

    def assess(self, waveform: "Waveform") -> list[float]:
        """A predicted opinion score from 1 to 5 for each of `metrics`."""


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


def recognisable_tags(name: str, tags: Tags) -> set[str]:
    """The tags that a recogniser can write, found without loading it."""
    kind, source = parse_name(name, RECOGNISERS)
    alphabet = Path(source) / "alphabet.json"
    if kind == "trained" and alphabet.is_file():
        written = "".join(json.loads(alphabet.read_bytes()))
        return set(find_tags(tags.standardise(written, "recogniser")))
    return {tag_name(tag) for tag in tags.recogniser.values() if tag}


def load_quality_scorer(name: str, device: str) -> QualityScorer:
    kind, source = parse_name(name, QUALITY_SCORERS)
    scorer: QualityScorer = import_module(QUALITY_SCORERS[kind]).load(source, device)
    return scorer


def quality_scorers_for(metrics: Iterable[str]) -> list[str]:
    return sorted({QUALITY_METRICS[metric] for metric in metrics if metric in QUALITY_METRICS})

"""Scorers by name: `KIND` or `KIND:SOURCE`, the source being a hub name or a local path."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from preftts.common.errors import InputError
from preftts.common.registry import Registry
from preftts.text.nv_bench import LISTED_TAGS
from preftts.text.tags import Tags, find_tags, tag_name

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from preftts.data.audio import Waveform

# Each is called with the source and the device.
RECOGNISERS = Registry(
    "recogniser",
    "preftts.recognisers",
    {
        "whisper": "preftts.scoring.asr.whisper:Whisper",
        "ctc": "preftts.scoring.asr.ctc:Ctc",
        "trained": "preftts.from_scratch.small_ctc:load",
        "paraformer": "preftts.scoring.asr.fun_asr:Paraformer",
        "sensevoice": "preftts.scoring.asr.fun_asr:SenseVoice",
        "nv_asr": "preftts.scoring.asr.fun_asr:NvAsr",
    },
)
SPEAKER_ENCODERS = Registry(
    "speaker encoder",
    "preftts.speaker_encoders",
    {
        "resemblyzer": "preftts.scoring.speaker.resemblyzer:Resemblyzer",
        "wavlm_large": "preftts.scoring.speaker.wavlm_large:WavlmLarge",
        "xvector": "preftts.scoring.speaker.x_vector:XVector",
        "ecapa": "preftts.scoring.speaker.ecapa:Ecapa",
    },
)
QUALITY_SCORERS = Registry(
    "quality scorer",
    "preftts.quality_scorers",
    {
        "dnsmos": "preftts.scoring.quality.dnsmos:Dnsmos",
        "utmos": "preftts.scoring.quality.utmos:Utmos",
    },
)
BRING_THEIR_WEIGHTS = ("resemblyzer", "dnsmos")
DEFAULT_RECOGNISER = "whisper:openai/whisper-base"
DECLARE_TAGS = "use one that writes tags, and list its spellings under `recogniser` in the tags"

PitchTracker = Literal["harvest", "autocorrelation", "dio"]  # the last two are one tracker


class Recogniser(Protocol):
    def transcribe(
        self, waveforms: Sequence[Waveform], languages: Sequence[str | None]
    ) -> list[str]: ...


class SpeakerEncoder(Protocol):
    def embed(self, waveforms: Sequence[Waveform]) -> list[NDArray[np.float32] | None]:
        """A unit vector per clip, or None where there is no speech to embed."""


class QualityScorer(Protocol):
    @property
    def metrics(self) -> Sequence[str]: ...

    def assess(self, waveform: Waveform) -> list[float]:
        """A predicted opinion score from 1 to 5 for each of `metrics`."""


def check_scorer(name: str, registry: Registry) -> str:
    kind, source = registry.parse(name)
    if not source and kind in registry.built_in and kind not in BRING_THEIR_WEIGHTS:
        raise InputError(f"the {registry.noun} {name!r} needs a model: write {kind}:NAME_OR_FOLDER")
    return name


def load_recogniser(name: str, device: str) -> Recogniser:
    recogniser: Recogniser = RECOGNISERS.create(check_scorer(name, RECOGNISERS), device)
    return recogniser


def load_speaker_encoder(name: str, device: str) -> SpeakerEncoder:
    encoder: SpeakerEncoder = SPEAKER_ENCODERS.create(check_scorer(name, SPEAKER_ENCODERS), device)
    return encoder


def load_quality_scorer(name: str, device: str) -> QualityScorer:
    scorer: QualityScorer = QUALITY_SCORERS.create(check_scorer(name, QUALITY_SCORERS), device)
    return scorer


def recognisable_tags(name: str, tags: Tags) -> set[str]:
    """The tags that a recogniser can write, found without loading it."""
    kind, source = RECOGNISERS.parse(name)
    alphabet = Path(source) / "alphabet.json"
    if kind == "trained" and alphabet.is_file():
        written = "".join(json.loads(alphabet.read_bytes()))
        return set(find_tags(tags.standardise(written, "recogniser")))
    known = {tag_name(tag) for tag in tags.recogniser.values() if tag}
    if kind == "nv_asr":
        written = "".join(tag for listed in LISTED_TAGS.values() for tag in listed)
        known.update(find_tags(tags.standardise(written, "recogniser")))
    return known

"""Scores from transcripts, embeddings and contours, and what a broken clip gets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from preftts.data.audio import Waveform
from preftts.data.records import Prompt
from preftts.errors import InputError
from preftts.scoring.activity import Activity
from preftts.scoring.faults import Reading, find_faults
from preftts.scoring.guards import guard_values
from preftts.scoring.pitch import Contour, f0_rmse
from preftts.scoring.registry import QualityScorer, Recogniser, SpeakerEncoder
from preftts.scoring.script import Script, read_script
from preftts.scoring.transcripts import transcript_fields
from preftts.text.error_rates import Counting

WORST_SIMILARITY = 0.0
WORST_F0_RMSE = 1.0
WORST_QUALITY = 1.0

Embedding = NDArray[np.float32] | None


@dataclass(frozen=True)
class Analysis:
    """What was measured on one clip, or on the audio that it is compared with."""

    transcript: str = ""
    embedding: Embedding = None
    contour: Contour | None = None
    ratings: Mapping[str, float] = field(default_factory=dict)
    activity: Activity | None = None  # on the other side, of the recording of the same text
    voice_activity: Activity | None = None  # on the other side only


def transcribe(
    recogniser: Recogniser, waveforms: Sequence[Waveform], languages: Sequence[str | None]
) -> list[str]:
    """Silence never reaches the recogniser, which might make up words for it."""
    return _unless_silent(
        waveforms,
        "",
        lambda kept: recogniser.transcribe(
            [waveforms[i] for i in kept], [languages[i] for i in kept]
        ),
    )


def embed(encoder: SpeakerEncoder, waveforms: Sequence[Waveform]) -> list[Embedding]:
    vectors = _unless_silent(
        waveforms, None, lambda kept: encoder.embed([waveforms[i] for i in kept])
    )
    _require_finite(encoder, [vector for vector in vectors if vector is not None])
    return [None if vector is None else np.asarray(vector, np.float32) for vector in vectors]


def assess(scorer: QualityScorer, waveform: Waveform) -> dict[str, float]:
    if waveform.is_silent:
        return dict.fromkeys(scorer.metrics, WORST_QUALITY)
    ratings = dict(zip(scorer.metrics, map(float, scorer.assess(waveform)), strict=True))
    _require_finite(scorer, list(ratings.values()))
    return ratings


def _require_finite(scorer: object, values: ArrayLike) -> None:
    if not np.isfinite(values).all():
        raise InputError(f"{type(scorer).__name__} gave a value that is not finite")


def _unless_silent[Result](
    waveforms: Sequence[Waveform], blank: Result, measure: Callable[[list[int]], list[Result]]
) -> list[Result]:
    kept = [index for index, waveform in enumerate(waveforms) if not waveform.is_silent]
    results = dict(zip(kept, measure(kept), strict=True))
    return [results.get(index, blank) for index in range(len(waveforms))]


def score(
    prompt: Prompt,
    clip: Analysis,
    reference: Analysis,
    metrics: Sequence[str],
    counting: Counting,
    *,
    empty: bool,
    truncated: bool,
) -> dict[str, Any]:
    """One clip's fields. A metric is None where the reference, not the clip, has no speech."""
    fields = transcript_fields(prompt, clip.transcript, metrics, counting)
    fields |= {name: value for name, value in clip.ratings.items() if name in metrics}
    unvoiced = False
    if "sim" in metrics:
        unvoiced = clip.embedding is None
        if reference.embedding is None:
            fields["sim"] = None
        elif clip.embedding is None:
            fields["sim"] = WORST_SIMILARITY
        else:
            fields["sim"] = float(clip.embedding @ reference.embedding)
    if clip.contour and reference.contour:
        distance = f0_rmse(clip.contour, reference.contour)
        if distance is None and reference.contour.is_voiced:
            distance, unvoiced = WORST_F0_RMSE, True
        fields["f0_rmse"] = distance
        unvoiced |= not clip.contour.is_voiced
    failures = {"empty": empty, "truncated": truncated, "unvoiced": unvoiced}
    reasons = [name for name, found in failures.items() if found]
    if clip.activity:
        script = prompt_script(prompt, counting)
        guards = guard_values(clip.activity, script)
        fields |= {name: value for name, value in guards.items() if name in metrics}
        reading = Reading(clip.activity, script, reference.activity, reference.voice_activity)
        fields["faults"] = find_faults(reading)
        reasons += fields["faults"]
    return fields | {"broken": next(iter(reasons), None)}


def prompt_script(prompt: Prompt, counting: Counting) -> Script:
    return read_script(counting.tags.standardise(prompt.text), prompt.language)

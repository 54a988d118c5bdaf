"""Running scorers on waveforms. Silence never reaches one, which might make up words for it."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from preftts.common.errors import InputError
from preftts.data.audio import Waveform
from preftts.scoring.clip import Embedding
from preftts.scoring.metrics.built_in import WORST_MOS
from preftts.scoring.registry import QualityScorer, Recogniser, SpeakerEncoder


def transcribe(
    recogniser: Recogniser, waveforms: Sequence[Waveform], languages: Sequence[str | None]
) -> list[str]:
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


def predict_mos(scorers: Sequence[QualityScorer], waveform: Waveform) -> dict[str, float]:
    values = {name: WORST_MOS for scorer in scorers for name in scorer.metrics}
    for scorer in () if waveform.is_silent else scorers:
        predicted = list(map(float, scorer.assess(waveform)))
        _require_finite(scorer, predicted)
        values.update(zip(scorer.metrics, predicted, strict=True))
    return values


def _require_finite(scorer: object, values: ArrayLike) -> None:
    if not np.isfinite(values).all():
        raise InputError(f"{type(scorer).__name__} gave a value that is not finite")


def _unless_silent[Result](
    waveforms: Sequence[Waveform], blank: Result, measure: Callable[[list[int]], list[Result]]
) -> list[Result]:
    kept = [index for index, waveform in enumerate(waveforms) if not waveform.is_silent]
    results = dict(zip(kept, measure(kept), strict=True))
    return [results.get(index, blank) for index in range(len(waveforms))]

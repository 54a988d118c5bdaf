"""What to score a manifest's rows on, and with which scorers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import get_args

from preftts.common.errors import InputError
from preftts.scoring.clip import Measurement
from preftts.scoring.metrics.metric import Metric
from preftts.scoring.metrics.registry import needs_of
from preftts.scoring.registry import DEFAULT_RECOGNISER, PitchTracker
from preftts.text.error_rates import Counting


@dataclass(frozen=True)
class ScoreOptions:
    metrics: Sequence[Metric]
    counting: Counting = field(default_factory=Counting)
    recogniser: str | None = None  # None: the default, for rows that bring no transcript
    transcript_field: str | None = None
    speaker: str = "resemblyzer"
    quality: Sequence[str] = ()
    pitch: PitchTracker = "harvest"
    device: str = field(default="auto", compare=False)
    precision: str = "float32"
    needs_voicing: bool = False  # a clip is broken without it, even though no pitch is tracked

    def __post_init__(self) -> None:
        if self.recogniser and self.transcript_field:
            raise InputError("give --asr or --transcript-field, not both")
        if self.pitch not in (trackers := get_args(PitchTracker)):
            raise InputError(f"pitch must be one of {', '.join(trackers)}")

    @property
    def is_usual(self) -> bool:
        """Whether it leaves every scorer as it is by default."""
        return self == ScoreOptions(self.metrics)

    @property
    def recogniser_name(self) -> str:
        return self.recogniser or DEFAULT_RECOGNISER

    @cached_property
    def names(self) -> list[str]:
        return [metric.name for metric in self.metrics]

    @cached_property
    def needs(self) -> set[Measurement]:
        return needs_of(self.metrics)

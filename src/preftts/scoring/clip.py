"""A clip as a metric sees it: its prompt, its audio, and what was measured on it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from preftts.common.errors import InputError
from preftts.data.records import Prompt
from preftts.text.alignment import Errors
from preftts.text.error_rates import RATES, Counting

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from preftts.data.audio import Waveform
    from preftts.scoring.pitch.contours import Contour

# What a metric may need. An embedding is also taken of the voice, and a contour of the recording.
Measurement = Literal["audio", "transcript", "embedding", "contour", "inspection", "mos"]
type Embedding = NDArray[np.float32] | None  # None where there is no speech


@dataclass(frozen=True)
class Inspection:
    """What a clip's profile shows."""

    faults: Sequence[str]
    guards: Mapping[str, float]


@dataclass(frozen=True)
class Clip:
    """Of the measurements, it holds those in `measured` alone."""

    prompt: Prompt
    row: Mapping[str, Any]
    counting: Counting
    measured: Collection[Measurement]
    rates: Collection[str] = RATES  # those that will be asked for, which share their alignments
    failure: str | None = None  # known before any measurement, such as "truncated"
    audio: Waveform | None = None
    voice: Waveform | None = None  # the voice prompt, or else the recording
    heard: str = ""
    embedding: Embedding = None
    voice_embedding: Embedding = None
    contour: Contour | None = None
    reference_contour: Contour | None = None
    inspection: Inspection | None = None
    values: Mapping[str, float | None] = field(default_factory=dict)  # by metric, known already

    @property
    def text(self) -> str:
        return self.prompt.text

    @property
    def transcript(self) -> str:
        self._require("transcript")
        return self.heard

    @property
    def samples(self) -> NDArray[np.float32]:
        """Read-only, since other metrics get the same array."""
        samples = self._waveform.samples.view()
        samples.flags.writeable = False
        return samples

    @property
    def rate(self) -> int:
        return self._waveform.rate

    @cached_property
    def errors(self) -> dict[str, Errors]:
        return self.counting.errors(self.text, self.transcript, self.prompt.language, self.rates)

    @cached_property
    def f0_rmse(self) -> float | None:
        from preftts.scoring.pitch.contours import f0_rmse

        ours, theirs = self.contour, self.reference_contour
        return f0_rmse(ours, theirs) if ours and theirs else None

    @property
    def is_unvoiced(self) -> bool:
        """Whether a measurement found no speech in it."""
        if "embedding" in self.measured and self.embedding is None:
            return True
        if not (self.contour and self.reference_contour):
            return False
        is_unaligned = self.reference_contour.is_voiced and self.f0_rmse is None
        return is_unaligned or not self.contour.is_voiced

    @property
    def broken(self) -> str | None:
        if reason := self.failure or ("unvoiced" if self.is_unvoiced else None):
            return reason
        return next(iter(self.inspection.faults), None) if self.inspection else None

    @property
    def _waveform(self) -> Waveform:
        self._require("audio")
        assert self.audio
        return self.audio

    def _require(self, measurement: Measurement) -> None:
        if measurement not in self.measured:
            raise InputError(f"the clip has no {measurement}: add it to the metric's `needs`")

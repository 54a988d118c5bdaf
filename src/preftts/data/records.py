"""The records that pass between stages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypedDict, get_args

from preftts.data.codes import Codes, frames_of, stream_of
from preftts.data.sources import Source

Split = Literal["train", "preference", "dev", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)
HELD_OUT: tuple[Split, ...] = ("dev", "test")


@dataclass(frozen=True)
class Voice:
    """A clip whose voice the model is to continue in."""

    text: str  # empty if it is not known
    codes: Sequence[int]  # frame after frame, as they stand in the prompt


class PromptRow(TypedDict):
    id: str
    text: str
    speaker: str | None
    language: str | None


@dataclass(frozen=True)
class Prompt:
    """What a model is asked to say."""

    id: str
    text: str
    speaker: str | None = None
    language: str | None = None
    voice: Voice | None = None

    @property
    def row(self) -> PromptRow:
        return PromptRow(id=self.id, text=self.text, speaker=self.speaker, language=self.language)


@dataclass(frozen=True)
class Utterance:
    """One manifest row, with its paths resolved."""

    prompt: Prompt
    where: str  # file and line, for error messages
    audio: Source | None = None
    prompt_audio: Source | None = None
    reference_audio: Source | None = None
    split: str | None = None
    row: dict[str, Any] = field(default_factory=dict)  # as written, so other fields pass through

    @property
    def recording(self) -> Source | None:
        return self.audio or self.reference_audio

    @property
    def voice_audio(self) -> Source | None:
        """What speaker similarity is measured against."""
        return self.prompt_audio or self.reference_audio


@dataclass(frozen=True, eq=False)
class Candidate:
    """One rendering of a prompt as codec codes, without an end token."""

    id: str
    prompt_id: str
    codes: Codes
    truncated: bool = False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Candidate) and self.row == other.row

    @classmethod
    def from_row(cls, row: Mapping[str, Any], codebooks: int = 1) -> Self:
        """A row holds the frames end to end, and does not say how long a frame is."""
        return cls(
            row["id"], row["prompt_id"], frames_of(row["codes"], codebooks), row["truncated"]
        )

    @property
    def row(self) -> dict[str, Any]:
        return vars(self) | {"codes": self.stream}

    @property
    def failure(self) -> str | None:
        """Why it is broken, as far as that shows without its audio."""
        return "empty" if not self.stream else "truncated" if self.truncated else None

    @property
    def stream(self) -> list[int]:
        return stream_of(self.codes)

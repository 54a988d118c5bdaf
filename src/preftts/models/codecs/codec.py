"""What the workflow needs from a codec."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from preftts.data.audio import Waveform
from preftts.data.codes import Codes, frames_of, stream_of, whole_frames

if TYPE_CHECKING:
    from torch import Tensor


class Codec(ABC):
    """Batches of audio to codes of [frames, codebooks], and back."""

    code_count: int  # in each codebook
    codebooks: int = 1

    @property
    def code_vectors(self) -> Tensor | None:
        """What codes stand for, for a new model: [codes, size] or [codebooks, codes, size]."""
        return None

    @abstractmethod
    def encode(self, waveforms: Sequence[Waveform], shifts: int = 1) -> list[list[Codes]]:
        """Each clip's codes at up to `shifts` offsets within one frame, starting with none."""

    @abstractmethod
    def decode(self, codes: Sequence[Codes], voices: Sequence[Waveform | None]) -> list[Waveform]:
        """Audio of any number of frames, zero included. Some take the timbre from a voice."""

    def render(self, codes: Sequence[Codes], voices: Sequence[Waveform | None]) -> list[Waveform]:
        """`decode` for what a model wrote, which may hold a stop token or end within a frame."""
        return self.decode(
            [whole_frames(c, self.codebooks, self.code_count) for c in codes], voices
        )


class ClipCodec(Protocol):
    """The simpler kind: one codebook, one clip at a time, and plain lists."""

    @property
    def code_count(self) -> int: ...

    def encode(self, waveform: Waveform, shifts: int = 1) -> list[list[int]]: ...

    def decode(self, codes: Sequence[int], voice: Waveform | None = None) -> Waveform: ...


class ClipByClip(Codec):
    def __init__(self, inner: ClipCodec) -> None:
        self.inner, self.code_count = inner, inner.code_count

    @property
    def code_vectors(self) -> Tensor | None:
        return getattr(self.inner, "code_vectors", None)

    def encode(self, waveforms: Sequence[Waveform], shifts: int = 1) -> list[list[Codes]]:
        return [list(map(frames_of, self.inner.encode(waveform, shifts))) for waveform in waveforms]

    def decode(self, codes: Sequence[Codes], voices: Sequence[Waveform | None]) -> list[Waveform]:
        return [self.inner.decode(stream_of(c), v) for c, v in zip(codes, voices, strict=True)]

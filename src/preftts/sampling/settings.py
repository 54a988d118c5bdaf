"""How candidates are drawn, and by what."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from preftts.common.ranges import require_non_negative, require_positive
from preftts.common.registry import Registry
from preftts.data.records import Candidate, Prompt

if TYPE_CHECKING:
    from preftts.models.protocols import SpeechLM

MAX_CANDIDATES = 256

SAMPLERS = Registry("sampler", "preftts.samplers", {"batched": "preftts.sampling.sampler:sample"})


@dataclass(frozen=True)
class Sampling:
    candidates: int = 1
    temperature: float = 1.0  # 0 is greedy
    top_k: int = 0  # 0 keeps every token
    top_p: float = 1.0
    max_tokens: int = 750
    # Repetition Aware Sampling: a token that fills this share of the window is drawn again.
    repetition_window: int = 0  # 0 turns it off
    repetition_share: float = 0.1

    def __post_init__(self) -> None:
        require_positive(self, "candidates", "top_p", "max_tokens", "repetition_share")
        require_non_negative(self, "temperature", "top_k", "repetition_window")
        for name in ("top_p", "repetition_share"):
            if getattr(self, name) > 1:
                raise ValueError(f"{name} must be at most 1")
        if self.candidates > MAX_CANDIDATES:
            raise ValueError(f"candidates must be at most {MAX_CANDIDATES}")


class Sampler(Protocol):
    def __call__(
        self,
        model: SpeechLM,
        prompts: Sequence[Prompt],
        settings: Sampling,
        seed: int,
        batch_size: int,
    ) -> list[Candidate]:
        """`settings.candidates` for each prompt in turn, with the ids `PROMPT#0` and so on."""

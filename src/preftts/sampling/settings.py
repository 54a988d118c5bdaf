"""How candidates are drawn."""

from dataclasses import dataclass

from preftts.settings import require_non_negative, require_positive

MAX_CANDIDATES = 256


@dataclass(frozen=True)
class Sampling:
    candidates: int = 1
    temperature: float = 1.0  # 0 is greedy
    top_k: int = 0  # 0 keeps every token
    top_p: float = 1.0
    max_tokens: int = 750

    def __post_init__(self) -> None:
        require_positive(self, "candidates", "top_p", "max_tokens")
        require_non_negative(self, "temperature", "top_k")
        if self.top_p > 1:
            raise ValueError("top_p must be at most 1")
        if self.candidates > MAX_CANDIDATES:
            raise ValueError(f"candidates must be at most {MAX_CANDIDATES}")

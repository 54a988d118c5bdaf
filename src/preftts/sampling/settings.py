"""How candidates are drawn."""

from dataclasses import dataclass, field

from preftts.settings import IN_ID_WHEN_SET, require_non_negative, require_positive

MAX_CANDIDATES = 256


@dataclass(frozen=True)
class Sampling:
    candidates: int = 1
    temperature: float = 1.0  # 0 is greedy
    top_k: int = 0  # 0 keeps every token
    top_p: float = 1.0
    max_tokens: int = 750
    # Repetition Aware Sampling: a token that fills this share of the window is drawn again.
    repetition_window: int = field(default=0, metadata=IN_ID_WHEN_SET)  # 0 turns it off
    repetition_share: float = field(default=0.1, metadata=IN_ID_WHEN_SET)

    def __post_init__(self) -> None:
        require_positive(self, "candidates", "top_p", "max_tokens", "repetition_share")
        require_non_negative(self, "temperature", "top_k", "repetition_window")
        for name in ("top_p", "repetition_share"):
            if getattr(self, name) > 1:
                raise ValueError(f"{name} must be at most 1")
        if self.candidates > MAX_CANDIDATES:
            raise ValueError(f"candidates must be at most {MAX_CANDIDATES}")

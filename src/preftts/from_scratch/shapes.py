"""The shapes of the models that preftts builds."""

from dataclasses import dataclass

from preftts.common.ranges import require_positive

CODEC_RATE = 16_000


@dataclass(frozen=True)
class LlamaShape:
    layers: int = 4
    width: int = 128
    heads: int = 4
    mlp_width: int = 384
    text_tokens: int = 1000  # at most; byte-level BPE stops when every word is one token

    def __post_init__(self) -> None:
        require_positive(self, "layers", "width", "heads", "mlp_width", "text_tokens")
        if self.width % (2 * self.heads):
            raise ValueError("width must be a multiple of twice the heads")


@dataclass(frozen=True)
class ConvShape:
    layers: int = 4
    width: int = 128

    def __post_init__(self) -> None:
        require_positive(self, "layers", "width")

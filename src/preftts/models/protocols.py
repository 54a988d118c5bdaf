"""What the sampler, the trainer and the workflow need from a model and a codec."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from torch import Tensor, nn
from transformers import PreTrainedModel

from preftts.data.records import Prompt

if TYPE_CHECKING:
    from preftts.data.audio import Waveform


class SpeechLM(Protocol):
    """A causal decoder that continues a prompt with codes.

    Input ids are the model's own, and need not index one table. The head has one class per
    code, then the end token; any class after that also stops decoding.
    """

    @property
    def module(self) -> nn.Module:
        """Everything that is trained and moved between devices."""

    @property
    def backbone(self) -> PreTrainedModel:
        """The Llama or Qwen2 layers, from embeddings to normalised hidden states."""

    @property
    def end_class(self) -> int:
        """The head's class for the end token, which is also the number of codes."""

    def prompt_ids(self, prompt: Prompt) -> list[int]:
        """Input ids up to the position that predicts the first code."""

    def learn_names(self, prompts: Sequence[Prompt]) -> None:
        """Add a token for each tag or speaker of the prompts that has none, before fine-tuning."""

    def code_ids(self, codes: Tensor) -> Tensor:
        """The input ids of codes."""

    def embed(self, ids: Tensor) -> Tensor: ...

    def head(self) -> tuple[Tensor, Tensor | None]:
        """Weight [classes, width] and bias of the speech-only output layer."""

    def save(self, folder: Path) -> None: ...


class Codec(Protocol):
    """Audio to one stream of codes, and back."""

    def encode(self, waveform: "Waveform", shifts: int = 1) -> list[list[int]]:
        """Codes of the clip at `shifts` offsets within one code, starting with none."""

    def decode(self, codes: Sequence[int]) -> "Waveform":
        """Audio of any number of codes, zero included."""

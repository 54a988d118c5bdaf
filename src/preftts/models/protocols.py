"""What the sampler, the trainer and the workflow need from a speech language model."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from torch import Tensor, nn
from transformers import PreTrainedModel

from preftts.data.codes import Codes
from preftts.data.records import Candidate, Prompt
from preftts.models.lm import teacher_forcing
from preftts.models.lm.depth import Depth


class SpeechLM(Protocol):
    """A causal decoder that continues a prompt with codes. Subclass it to get the defaults.

    Input ids are the model's own, and need not index one table. The head has one class per
    code; any class after those stops decoding.
    """

    module: nn.Module  # everything that is trained and moved between devices
    backbone: PreTrainedModel  # Llama or Qwen2 layers, from embeddings to normalised states
    code_count: int
    # Where codes come in frames of several codebooks, it takes the place of `code_ids` and `head`.
    depth: Depth | None = None

    @property
    def end_class(self) -> int:
        """The head's class that training teaches as the end."""
        return self.code_count

    def prompt_ids(self, prompt: Prompt) -> list[int]:
        """Input ids up to the position that predicts the first code."""

    def length_limits(self, prompt: Prompt) -> tuple[int, int]:
        """The fewest and the most codes that the model may give for a prompt."""
        return 0, sys.maxsize

    def knows_tag(self, spelling: str) -> bool:
        return True

    def learn_names(self, prompts: Sequence[Prompt]) -> bool:
        """Add a token for each of the prompts' tags and speakers that has none; say if any was."""
        return False

    def code_ids(self, codes: Tensor) -> Tensor:
        """The input ids of codes."""

    def embed(self, ids: Tensor) -> Tensor: ...

    def head(self) -> tuple[Tensor, Tensor | None]:
        """Weight [classes, width] and bias of the speech-only output layer."""

    def token_logprobs(
        self, prompts: Sequence[Prompt], codes: Sequence[Codes], precision: str = "float32"
    ) -> Tensor:
        """Of each sequence's codes, frame after frame, then of its end: [sequences, longest]."""
        examples = [
            teacher_forcing.Example.of(self, prompt, Candidate("", prompt.id, own))
            for prompt, own in zip(prompts, codes, strict=True)
        ]
        return teacher_forcing.token_logprobs(self, examples, precision)

    def save(self, folder: Path) -> None:
        """Write what the backend's loader takes as its source."""

    def export(self, folder: Path, source: str) -> None:
        """Write what the model's own inference code loads. `source` is the released model."""
        self.save(folder)

"""Log-probabilities of whole sequences."""

from collections.abc import Sequence

import torch
from torch import Tensor

from preftts.models.lm.teacher_forcing import Example, token_logprobs
from preftts.models.protocols import SpeechLM
from preftts.training.loop import Run
from preftts.training.memory import within_budget


def sequence_logprobs(
    model: SpeechLM, examples: Sequence[Example], precision: str = "float32"
) -> Tensor:
    """The summed log-probability of each example's targets: [examples]."""
    return token_logprobs(model, examples, precision).sum(1)


@torch.inference_mode()
def frozen_logprobs(
    model: SpeechLM, examples: Sequence[Example], batch_size: int, run: Run
) -> list[float]:
    """`sequence_logprobs` of many examples. Neighbours with one prompt share its pass."""
    logprobs = []
    for start in range(0, len(examples), batch_size):
        batch = examples[start : start + batch_size]
        for part in within_budget(list(map(len, batch)), run.batch_tokens):
            logprobs += sequence_logprobs(model, batch[part], run.precision).tolist()
    return logprobs

"""Pretraining and fine-tuning on recordings."""

from collections.abc import Sequence

from torch import Tensor

from preftts.models.protocols import SpeechLM
from preftts.training.logprobs import Example, sequence_logprobs
from preftts.training.loop import History, Run, fit
from preftts.training.settings import Schedule


def train_supervised(
    model: SpeechLM, examples: Sequence[Example], schedule: Schedule, code_noise: float, run: Run
) -> History:
    """Minimise the mean cross-entropy per speech token."""

    def batch_loss(indices: list[int]) -> dict[str, Tensor]:
        batch = [examples[index] for index in indices]
        tokens = sum(len(example.targets) for example in batch)
        return {"loss": -sequence_logprobs(model, batch, code_noise).sum() / tokens}

    model.module.train()
    history = fit(model.module, batch_loss, len(examples), schedule, run)
    model.module.eval()
    return history

"""Pretraining and fine-tuning on recordings."""

from collections.abc import Iterator, Sequence

from torch import Tensor

from preftts.models.lm.teacher_forcing import Example
from preftts.models.protocols import SpeechLM
from preftts.training.joining import JoinedExamples
from preftts.training.logprobs import sequence_logprobs
from preftts.training.loop import History, Run, fit
from preftts.training.memory import recompute_activations
from preftts.training.settings import Schedule


def train_supervised(
    model: SpeechLM,
    examples: Sequence[Example] | JoinedExamples,
    schedule: Schedule,
    code_noise: float,
    run: Run,
) -> History:
    """Minimise the mean cross-entropy per speech token."""

    def batch_loss(indices: list[int]) -> Iterator[dict[str, Tensor]]:
        batch = [examples[index].with_noise(code_noise, model.code_count) for index in indices]
        tokens = sum(len(example.targets) for example in batch)
        for part in run.parts(list(map(len, batch))):
            logprobs = sequence_logprobs(model, batch[part], run.precision)
            yield {"loss": -logprobs.sum() / tokens}

    model.module.train()
    if run.gradient_checkpointing:
        recompute_activations(model)
    history = fit(model.module, batch_loss, len(examples), schedule, run)
    model.module.eval()
    return history

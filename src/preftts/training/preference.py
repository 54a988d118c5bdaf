"""Training on preference sets."""

from collections.abc import Callable, Sequence

from preftts.models.protocols import SpeechLM
from preftts.training.completions import TrainingSet
from preftts.training.labels import label_loss
from preftts.training.loop import History, Run, fit
from preftts.training.memory import recompute_activations
from preftts.training.pairs import pair_loss
from preftts.training.settings import PreferenceLoss, Schedule


def train_on_preferences(
    model: SpeechLM,
    sets: Sequence[TrainingSet],
    loss: PreferenceLoss,
    schedule: Schedule,
    run: Run,
    after_step: Callable[[int], None] = lambda step: None,
) -> History:
    # Dropout would make the policy differ from its reference before any training.
    model.module.eval().to(run.device)
    batch_loss = (label_loss if loss.takes == "labels" else pair_loss)(model, sets, loss, run)
    if run.gradient_checkpointing:
        recompute_activations(model)
    return fit(model.module, batch_loss, len(sets), schedule, run, after_step)

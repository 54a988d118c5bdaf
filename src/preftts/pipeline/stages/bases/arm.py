"""A stage that trains one arm and keeps its checkpoints."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, TypedDict

from preftts.common.registry import Pinned
from preftts.pipeline.backends import ADAPTER
from preftts.pipeline.job import Job
from preftts.pipeline.stage import Local
from preftts.pipeline.stages.bases.checkpoint import UsesCheckpoint
from preftts.pipeline.store import formats
from preftts.pipeline.store.artifacts import link_tree
from preftts.training.settings import Lora, PreferenceLoss, Schedule

if TYPE_CHECKING:
    from preftts.models.protocols import SpeechLM
    from preftts.training.loop import History, Run

type Trainer = Callable[[PreferenceLoss, Schedule, Run, Callable[[int], None]], History]


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainsArm(UsesCheckpoint[Literal["weights"]]):
    loss: PreferenceLoss  # with the objective's identity in place of its name
    objective: Local[Pinned]
    schedule: Schedule
    saved_steps: list[int]
    seed: int
    lora: Lora | None

    def train(self, job: Job, model: SpeechLM, epoch_size: int, trainer: Trainer) -> None:
        from preftts.training.lora import adapted

        start, saved = self.checkpoint_folder, job.scratch / "checkpoints"
        if self.lora and start and (start / ADAPTER).exists() and job.process == 0:
            # An earlier round's adapter is merged, so that the new one stands on whole weights.
            shutil.rmtree(start := job.scratch / "start", ignore_errors=True)
            model.save(start)
        adapter = adapted(model, self.lora, self.seed)
        epoch_ends = enumerate(self.schedule.epoch_ends(epoch_size), 1)
        checkpoints = [(step, f"step_{step}") for step in self.saved_steps]
        checkpoints += [(step, f"epoch_{epoch}") for epoch, step in epoch_ends]

        def save(step: int) -> None:
            for folder in (saved / name for due, name in checkpoints if step == due):
                shutil.rmtree(folder, ignore_errors=True)  # left by an interrupted run
                if adapter and start:
                    link_tree(start, folder)
                if adapter:
                    adapter.save(folder / ADAPTER)
                else:
                    model.save(folder)

        loss = replace(self.loss, objective=self.objective.loadable)
        history = trainer(loss, self.schedule, job.training_run(self.seed, self.precision), save)
        if job.process == 0:
            formats.write_history(job.out, history)
            link_tree(saved, job.out)


class ArmFields(TypedDict):
    label: str
    loss: PreferenceLoss
    objective: Pinned
    schedule: Schedule
    saved_steps: list[int]
    seed: int
    lora: Lora | None

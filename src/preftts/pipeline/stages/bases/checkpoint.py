"""A stage that loads one checkpoint of a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from preftts.pipeline.backends import checkpoint_folder
from preftts.pipeline.job import Job
from preftts.pipeline.stage import Stage, WeightsNode
from preftts.training.settings import Precision

if TYPE_CHECKING:
    from preftts.models.protocols import SpeechLM


@dataclass(frozen=True, eq=False, kw_only=True)
class UsesCheckpoint[Holds](Stage[Holds]):
    model: WeightsNode
    step: int | None  # either this or the epoch
    epoch: int | None
    precision: Precision

    @property
    def checkpoint_folder(self) -> Path | None:
        unit, count = ("epoch", self.epoch) if self.epoch else ("step", self.step or 0)
        return checkpoint_folder(self.model.folder, unit, count)

    def load_model(self, job: Job) -> SpeechLM:
        return job.backends.load_model(self.checkpoint_folder, job.device)


class CheckpointFields(TypedDict):
    model: WeightsNode
    step: int | None
    epoch: int | None
    precision: Precision


@dataclass(frozen=True)
class Checkpoint:
    node: WeightsNode
    unit: str  # step or epoch
    count: int
    precision: Precision

    @property
    def fields(self) -> CheckpointFields:
        step, epoch = (None, self.count) if self.unit == "epoch" else (self.count, None)
        return {"model": self.node, "step": step, "epoch": epoch, "precision": self.precision}

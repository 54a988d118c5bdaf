"""What a stage runs with, apart from its own fields. None of it changes an artifact's bytes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from preftts.common.devices import resolve_device
from preftts.pipeline.backends import Backends
from preftts.pipeline.config.sections import ComputeConfig
from preftts.training.settings import Precision
from preftts.training.trackers import Log

if TYPE_CHECKING:
    from preftts.training.loop import Run


@dataclass(frozen=True)
class Job:
    out: Path  # empty; becomes the artifact
    scratch: Path  # survives an interruption
    compute: ComputeConfig = field(default_factory=ComputeConfig)
    threads: int = 1
    backends: Backends = field(default_factory=Backends)
    process: int = 0  # of those that train together; the first writes the artifact
    processes: int = 1
    log: Log = lambda row: None

    @property
    def device(self) -> str:
        return resolve_device(self.compute.device)

    def training_run(self, seed: int = 0, precision: Precision = "float32") -> Run:
        from preftts.training.loop import Run

        return Run(
            seed,
            self.device,
            self.scratch / "resume.pt",
            self.compute.resume_seconds,
            precision,
            self.compute.batch_tokens,
            self.compute.gradient_checkpointing,
            self.process,
            self.processes,
            self.log,
        )

"""What a stage function is given."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from preftts.devices import resolve_device
from preftts.pipeline.backends import Backends
from preftts.pipeline.config import ComputeConfig


@dataclass(frozen=True)
class Job:
    params: dict[str, Any]
    local: dict[str, Any]
    inputs: dict[str, list[Path]]  # folders of finished artifacts, by role
    out: Path  # empty; becomes the artifact
    scratch: Path  # survives an interruption
    compute: ComputeConfig
    threads: int
    backends: Backends = field(default_factory=Backends)
    process: int = 0  # of those that train together; the first writes the artifact
    processes: int = 1
    board: Path | None = None  # where a training run logs for TensorBoard

    def input(self, role: str) -> Path:
        (folder,) = self.inputs[role]
        return folder

    @property
    def device(self) -> str:
        return resolve_device(self.compute.device)

"""Which of a machine's GPUs each local job gets. Shares are in percent of one GPU."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Condition
from typing import TypedDict

from preftts.pipeline.config.sections import ComputeConfig
from preftts.pipeline.stage import Node

VISIBLE = "CUDA_VISIBLE_DEVICES"
WHOLE = 100


class Demand(TypedDict):
    processes: int
    gpu_percent: int


def demand(node: Node | type[Node], compute: ComputeConfig) -> Demand:
    processes = compute.training_processes if node.resources.trains == "lm" else 1
    jobs = compute.jobs_per_gpu.get(node.stage, node.resources.jobs_per_gpu)
    if not jobs or compute.device not in ("auto", "cuda"):
        return {"processes": processes, "gpu_percent": 0}
    percent = WHOLE * processes if processes > 1 else WHOLE // jobs
    return {"processes": processes, "gpu_percent": percent}


def whole_gpus(percent: int) -> int:
    return -(-percent // WHOLE)


def visible_gpus() -> list[str]:
    """Found without torch, which planning must not load."""
    if VISIBLE in os.environ:
        return [name for name in os.environ[VISIBLE].split(",") if name.strip() not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    return [] if answer.returncode else answer.stdout.split()


class GpuPool:
    def __init__(self, gpus: Sequence[str]) -> None:
        self._free = dict.fromkeys(gpus, WHOLE)
        self._changed = Condition()
        self.percent = WHOLE * len(self._free)

    def limit(self, percent: int) -> int:
        """A job that wants more than there is gets all, and says itself what it lacks."""
        return min(percent, self.percent)

    @contextmanager
    def reserved(self, percent: int) -> Iterator[list[str]]:
        """Waits until the share is free. Snakemake counts the total, but not its fragments."""
        percent = self.limit(percent)
        count, share = whole_gpus(percent), min(percent, WHOLE)

        def fitting() -> list[str]:
            """The fullest first, which keeps whole GPUs free for the jobs that need one."""
            by_room = sorted(self._free, key=self._free.__getitem__)
            return [gpu for gpu in by_room if self._free[gpu] >= share][:count]

        with self._changed:
            self._changed.wait_for(lambda: len(fitting()) == count)
            gpus = fitting()
            self._add(gpus, -share)
        try:
            yield gpus
        finally:
            with self._changed:
                self._add(gpus, share)
                self._changed.notify_all()

    def _add(self, gpus: Sequence[str], share: int) -> None:
        for gpu in gpus:
            self._free[gpu] += share

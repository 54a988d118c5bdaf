"""Training curves for TensorBoard, and through Accelerate for Weights & Biases or MLflow."""

import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from preftts.common.registry import missing_library

Tracker = Literal["wandb", "mlflow"]
Log = Callable[[Mapping[str, float]], None]  # takes one row of a run's history


def check_trackers(trackers: Sequence[Tracker]) -> None:
    for name in trackers:
        if not find_spec(name):
            raise missing_library("log_with", ModuleNotFoundError(name=name))


@contextmanager
def tracking(
    trackers: Sequence[Tracker], project: str, run_name: str, settings: Mapping[str, Any]
) -> Iterator[Log]:
    """Each service takes its address and login from its own environment variables."""
    check_trackers(trackers)
    with ExitStack() as stack:
        started = []
        for name in trackers:
            tracker = _accelerate_tracker(name, project, run_name)
            tracker.start()
            stack.callback(tracker.finish)
            tracker.store_init_configuration(dict(settings))
            started.append(tracker)

        def log(row: Mapping[str, float]) -> None:
            for tracker in started:
                tracker.log({k: v for k, v in row.items() if k != "step"}, int(row["step"]))

        yield log


def _accelerate_tracker(name: Tracker, project: str, run_name: str) -> Any:
    from accelerate import PartialState
    from accelerate.tracking import MLflowTracker, WandBTracker

    PartialState()  # their log messages need it
    if name == "wandb":
        return WandBTracker(project, name=run_name)
    return MLflowTracker(project, run_name=run_name)


class TensorBoard:
    """It writes in the caller's thread: a background writer would hang the job on a full disk."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def _writer(self) -> Any:
        from tensorboardX.event_file_writer import EventsWriter

        shutil.rmtree(self.folder, ignore_errors=True)  # a resumed run logs its past again
        self.folder.mkdir(parents=True)
        return EventsWriter(str(self.folder / "events"))

    def log(self, row: Mapping[str, float]) -> None:
        from tensorboardX.proto.event_pb2 import Event

        event = Event(wall_time=time.time(), step=int(row["step"]))
        for name in sorted(row.keys() - {"step"}):
            event.summary.value.add(tag=name, simple_value=row[name])
        self._writer.write_event(event)
        self._writer.flush()

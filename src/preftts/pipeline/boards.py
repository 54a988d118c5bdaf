"""Training curves for TensorBoard."""

import shutil
import time
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any


class Board:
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

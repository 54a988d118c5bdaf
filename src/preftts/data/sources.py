"""Where a clip lies: in a file of its own, or in the part of one that follows a `#`."""

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from preftts.common.errors import InputError

PART = re.compile(
    r"t=(?P<start>\d+(?:\.\d+)?),(?P<end>\d+(?:\.\d+)?)?(?:&channel=(?P<channel>\d{1,4}))?"
    r"|bytes=(?P<offset>\d{1,18}),(?P<size>\d{1,18})"
    r"|row=(?P<row>\d{1,18})"
)


@dataclass(frozen=True)
class Source:
    file: Path
    part: str = ""

    @classmethod
    def parse(cls, name: str, folder: Path = Path()) -> Self:
        if name.endswith("|"):
            raise refused_command(name)
        if "\0" in name or "://" in name:
            raise InputError(f"{name!r:.200} is not the path of a file")
        file, _, part = name.rpartition("#")
        if not (file and PART.fullmatch(part)):
            file, part = name, ""
        return cls(folder / file.replace("\\", "/"), part)

    def __str__(self) -> str:
        return f"{self.file}#{self.part}" if self.part else str(self.file)

    def exists(self) -> bool:
        return os.path.isfile(self.file)  # noqa: PTH113  (pathlib raises on an overlong name)

    def same_as(self, other: Self) -> bool:
        return self.part == other.part and self.file.resolve() == other.file.resolve()


def refused_command(command: object) -> InputError:
    return InputError(
        f"the audio is the command {command!r:.200}, and commands are never run: "
        "write its output to a file and name that"
    )


def seconds(value: Any) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except TypeError, ValueError, OverflowError:
        pass
    raise InputError(f"a time must be a number of seconds, not {value!r:.80}")


def segment(file: object, start: float, end: float | None, channel: int | None = None) -> str:
    """The name of a stretch of a file. Without `end` it runs to the file's."""
    if start < 0 or (end is not None and end <= start):
        raise InputError(f"the segment from {start} to {end} s is empty or starts before 0")
    Source.parse(str(file))  # a command must not hide behind the part
    times = f"t={start:.6f}," + ("" if end is None else f"{end:.6f}")
    return f"{file}#{times}" + ("" if channel is None else f"&channel={channel}")

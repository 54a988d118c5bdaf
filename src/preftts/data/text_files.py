"""The lines of a user's text file, with errors that name the file and line."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from preftts.common.errors import InputError

MAX_LINE = 10_000_000
MAX_DOCUMENT = 500_000_000
SURROGATE = re.compile("[\ud800-\udfff]")  # what a byte that is not UTF-8 is read as


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    with _opened(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), start=1):
            if len(line) > MAX_LINE:
                raise InputError(f"{path}:{number}: the line has over {MAX_LINE} characters")
            yield number, _checked(line, path, number)


def filled_lines(path: Path) -> Iterator[tuple[str, str]]:
    """`FILE:LINE` and the stripped text of each line that has any."""
    return ((f"{path}:{n}", text) for n, line in numbered_lines(path) if (text := line.strip()))


def whole_text(path: Path) -> str:
    with _opened(path) as file:
        text = file.read(MAX_DOCUMENT + 1)
    if len(text) > MAX_DOCUMENT:
        raise InputError(f"{path}: has over {MAX_DOCUMENT} characters; write it as JSON Lines")
    return _checked(text, path, 1)


def first_character(path: Path) -> str:
    with _opened(path) as file:
        return file.read(4096).lstrip()[:1]


def _checked(text: str, path: Path, first_line: int) -> str:
    if not text.isascii() and (found := SURROGATE.search(text)):
        line = first_line + text.count("\n", 0, found.start())
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8")
    return text


@contextmanager
def _opened(path: Path) -> Iterator[IO[str]]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
            yield file
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error

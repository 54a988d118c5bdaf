"""JSON Lines files, with errors that name the file and line."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from preftts.errors import InputError

Row = dict[str, Any]
Record = TypeVar("Record")


def read_rows(path: Path, parse: Callable[[Row, str], Record]) -> tuple[list[Record], list[str]]:
    """Call `parse(row, "FILE:LINE")` on every row; return the records and the problems."""
    text = _read_text(path)
    if text.lstrip().startswith("["):
        raise InputError(f"{path}: holds a JSON list; write one JSON object per line instead")
    records, problems = [], []
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        where = f"{path}:{number}"
        try:
            row = json.loads(line)
            if not isinstance(row, dict):
                raise InputError("each line must be one JSON object")
            records.append(parse(row, where))
        except json.JSONDecodeError as error:
            problems.append(f"{where}: not JSON: {error.msg} at column {error.colno}")
        except InputError as error:
            problems.append(f"{where}: {error}")
    if not records and not problems:
        problems.append(f"{path}: holds no rows")
    return records, problems


def encode_rows(rows: Iterable[Row]) -> bytes:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def name_field(row: Row, field: str) -> str | None:
    """An id, speaker or the like, which may be written as a whole number. Blank is absent."""
    value = row.get(field)
    if value is not None and type(value) not in (str, int):
        raise InputError(f"{field} must be text or a whole number, not {value!r}")
    return None if value is None else str(value).strip() or None


def repeated_ids(places: Iterable[tuple[str, str]]) -> list[str]:
    """A problem for each (id, where) whose id came before."""
    first: dict[str, str] = {}
    return [
        f"{where}: id {name!r} was already used at {first[name]}"
        for name, where in places
        if first.setdefault(name, where) != where
    ]


def _read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from error

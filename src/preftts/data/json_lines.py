"""Rows of JSON, one to a line or in one list, with errors that name the file and row."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from preftts.common.errors import InputError
from preftts.data.text_files import SURROGATE, filled_lines, first_character, whole_text

Row = dict[str, Any]
Entry = tuple[str, Row | InputError]  # where it stands, and the row or why there is none


def json_entries(path: Path) -> Iterator[Entry]:
    if first_character(path) != "[":
        yield from ((where, json_object(line)) for where, line in filled_lines(path))
    elif isinstance(rows := _decoded(whole_text(path)), InputError):
        yield str(path), rows
    else:
        yield from row_entries(rows, str(path))


def row_entries(rows: Iterable[object], name: str = "") -> Iterator[Entry]:
    """Of rows that a program holds."""
    return (
        (f"{name}{', ' * bool(name)}row {n}", _as_row(row)) for n, row in enumerate(rows, start=1)
    )


def json_object(text: str) -> Row | InputError:
    return _as_row(_decoded(text))


def _as_row(value: Any) -> Row | InputError:
    usable = isinstance(value, dict | InputError)
    return value if usable else InputError("each row must be one JSON object")


def _decoded(text: str) -> Any:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text else ""
        return InputError(f"not JSON: {error.msg} at {line}column {error.colno}")
    except ValueError, RecursionError:
        return InputError("its JSON is nested too deeply, or holds too long a number")
    if "\\ud" in text.lower() and SURROGATE.search(json.dumps(value, ensure_ascii=False)):
        return InputError("holds half of a surrogate pair, which is no character")
    return value


def parse_entries[Record](
    origin: object, entries: Iterable[Entry], parse: Callable[[Row, str], Record]
) -> tuple[list[Record], list[str]]:
    """Call `parse(row, where)` on every row; return the records and the problems."""
    records, problems = [], []
    for where, row in entries:
        try:
            if isinstance(row, InputError):
                raise row
            records.append(parse(row, where))
        except InputError as error:
            problems.append(f"{where}: {error}")
    if not records and not problems:
        problems.append(f"{origin}: holds no rows")
    return records, problems


def read_rows[Record](
    path: Path, parse: Callable[[Row, str], Record]
) -> tuple[list[Record], list[str]]:
    return parse_entries(path, json_entries(path), parse)


def encode_rows(rows: Iterable[Row]) -> bytes:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def name_field(row: Row, field: str) -> str | None:
    """An id, speaker or the like, which may be written as a whole number. Blank is absent."""
    value = row.get(field)
    if value is not None and type(value) not in (str, int):
        raise InputError(f"{field} must be text or a whole number, not {value!r:.80}")
    return None if value is None else str(value).strip() or None


def repeated_ids(places: Iterable[tuple[str, str]]) -> list[str]:
    """A problem for each (id, where) whose id came before."""
    first: dict[str, str] = {}
    problems = []
    for name, where in places:
        if name in first:
            problems.append(f"{where}: id {name!r} was already used at {first[name]}")
        first.setdefault(name, where)
    return problems

"""CSV and TSV with a header, and LJSpeech's and seed-tts-eval's lists without one."""

import csv
import logging
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from preftts.common.errors import InputError
from preftts.data.json_lines import Entry, Row
from preftts.data.manifests.dialects import ALIASES, GENERATED, Aliases, renamed, translated
from preftts.data.text_files import MAX_LINE, filled_lines, numbered_lines

SEPARATORS = "\t|;,"
HEADER_WITHIN = 20  # lines
# Too general for JSON rows, which may hold any field, but usual as headers.
HEADERS: Aliases = {
    "id": (*ALIASES["id"], "utt_id", "utterance_id"),
    "text": ("txt", "sentence", "transcription", "transcript"),
    "audio": ("audio_path", "audio_file", "path", "file", "file_name", "filename", "wav_filename"),
    "speaker": (*ALIASES["speaker"], "speaker_name", "client_id"),
    "language": (*ALIASES["language"], "locale"),
}
KNOWN = {
    *("reference_audio", "prompt_id", "system", "split", "truncated", "offset", "duration"),
    GENERATED,
    *(name for known in (ALIASES, HEADERS) for f, names in known.items() for name in (f, *names)),
}
SEED_FIELDS = {
    2: ("id", "text"),
    3: ("id", "text", "prompt_audio"),
    4: ("id", "prompt_text", "prompt_audio", "text"),
    5: ("id", "prompt_text", "prompt_audio", "text", "audio"),
}
TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False}

Cells = tuple[int, list[str] | InputError]  # by the line on which the row starts


def table_entries(path: Path) -> list[Entry]:
    csv.field_size_limit(MAX_LINE)
    for number, line in islice(numbered_lines(path), HEADER_WITHIN):
        for separator in SEPARATORS:
            names = [_header(cell) for cell in next(csv.reader([line], delimiter=separator), [])]
            # A row of LJSpeech's may hold the word too, but not beside the name of another field.
            enough = 2 if "|" in line else 1
            if {"text", *HEADERS["text"]} & set(names) and len(KNOWN & set(names)) >= enough:
                return translated(_below_header(path, number, names, separator))
    if "|" in next(filled_lines(path), ("", "|"))[1]:
        return list(_lj_speech(path))
    raise InputError(f"{path}:1: no header names a column `text`")


def seed_entries(path: Path) -> Iterator[Entry]:
    for where, line in filled_lines(path):
        cells = [cell.strip() for cell in line.split("|")]
        fault = InputError(f"has {len(cells)} fields between `|`, not 2 to 5")
        fields = SEED_FIELDS.get(len(cells))
        yield where, dict(zip(fields, cells, strict=True)) if fields else fault


def _lj_speech(path: Path) -> Iterator[Entry]:
    """Its quotation marks are text, and often unbalanced."""
    for where, line in filled_lines(path):
        name, *texts = (cell.strip() for cell in line.split("|"))
        if len(texts) not in (1, 2):
            yield where, InputError("must be id|text or id|text|normalised text")
            continue
        file = name if name.lower().endswith(".wav") else f"{name}.wav"
        audio = file if "/" in file else f"wavs/{file}"
        yield where, {"id": name, "text": texts[-1] or texts[0], "audio": audio}


def _header(cell: str) -> str:
    name = re.sub(r"[\s-]+", "_", cell.strip().lower())
    return name if name in KNOWN else cell.strip()


def _below_header(path: Path, start: int, names: list[str], separator: str) -> Iterator[Entry]:
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path}:{start}: two columns are called {repeated[0]}")
    lines = [line for _, line in numbered_lines(path)]
    if above := sum(bool(line.strip(f" \n{separator}")) for line in lines[: start - 1]):
        logging.warning("%s: %d lines above the header are not read as rows", path, above)
    if len(names) == 1:  # texts alone, whose commas are their own
        separator = "\t"
    split = _line_by_line if separator in "\t|" else _quoted
    for number, cells in split(lines[start:], separator):
        if isinstance(cells, InputError):
            yield f"{path}:{start + number}", cells
        elif any(cell.strip() for cell in cells):
            yield f"{path}:{start + number}", _row(names, cells)


def _quoted(lines: Sequence[str], separator: str) -> Iterator[Cells]:
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
    while (number := reader.line_num + 1) <= len(lines):
        try:
            yield number, next(reader)
        except csv.Error as error:
            yield number, InputError(f"its quotation marks do not pair up ({error})")


def _line_by_line(lines: Sequence[str], separator: str) -> list[Cells]:
    """Spreadsheets quote such cells and scripts do not. One stray mark shows a script's file."""
    cell = f'(?:"(?:[^"]|"")*+"|[^"{separator}\n]*+)'
    is_quoted = re.fullmatch(f"{cell}(?:[{separator}\n]{cell})*+", text := "".join(lines))
    # A quotation that a script opened in one row and closed in the next looks like one cell.
    if is_quoted and not any(
        "\n" in quoted and separator in quoted for quoted in text.split('"')[1::2]
    ):
        return list(_quoted(lines, separator))
    return [(n, line.rstrip("\n").split(separator)) for n, line in enumerate(lines, start=1)]


def _row(names: list[str], cells: list[str]) -> Row | InputError:
    width = max(place for place, name in enumerate(names, start=1) if name)
    if len(cells) < width or any(cell.strip() for cell in cells[width:]):
        return InputError(
            f"has {len(cells)} cells where the header has {width}: "
            "fill in every column, and quote a text that holds the separator"
        )
    row: Row = {name: cell.strip() for name, cell in zip(names, cells, strict=False) if name}
    if "truncated" in row:
        if (truth := TRUTH.get(row["truncated"].lower())) is None:
            return InputError(f"truncated must be true or false, not {row['truncated']!r}")
        row["truncated"] = truth
    has_audio = not row.keys().isdisjoint(ALIASES["audio"])
    return renamed(
        row, {f: n for f, n in HEADERS.items() if not (has_audio and f in ("audio", "id"))}
    )

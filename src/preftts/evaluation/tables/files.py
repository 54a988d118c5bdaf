"""One table in every format."""

import json
from pathlib import Path

from pydantic import TypeAdapter
from pydantic_core import to_json

from preftts.common.errors import InputError
from preftts.common.files import write_atomically
from preftts.evaluation.tables import render
from preftts.evaluation.tables.papers import PaperTable
from preftts.evaluation.tables.table import Summary

SUMMARY = "_summary.json"  # no table's name starts so
FORMAT = 1


def table_files(name: str) -> list[str]:
    """Those that every table has."""
    return [*(f"{name}.{suffix}" for suffix in ("json", "csv", "md", "tex")), SUMMARY]


def write_table(
    folder: Path,
    name: str,
    summary: Summary,
    paper: PaperTable | None = None,
    tags: render.TagsByArm | None = None,
) -> None:
    table = summary.table
    files = {
        f"{name}.json": render.as_json(table),
        f"{name}.csv": render.as_csv(table, paper),
        f"{name}.md": render.as_markdown(summary, name, paper, tags or {}),
        f"{name}.tex": render.as_latex(table),
        SUMMARY: to_json({"format": FORMAT, **vars(summary)}).decode(),
    }
    if table.contrasts:
        files[f"{name}.contrasts.csv"] = render.contrasts_as_csv(table)
    if tags:
        files[f"{name}.tags.csv"] = render.tags_as_csv(tags)
    for file, text in files.items():
        write_atomically(folder / file, text.encode())


def read_summary(folder: Path) -> Summary:
    stored = json.loads((folder / SUMMARY).read_bytes())
    if stored["format"] != FORMAT:
        raise InputError(f"{folder} was written by a later preftts: upgrade to read it")
    return TypeAdapter(Summary).validate_python(stored)

"""Bring one shard of a manifest into the store: its text, and apart from that its audio."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from preftts.data.manifest import read_manifest
from preftts.data.recordings import read_recording
from preftts.data.sources import Source
from preftts.errors import InputError, raise_problems
from preftts.hashing import file_digest
from preftts.pipeline.formats import Clip, write_clips, write_rows
from preftts.pipeline.job import Job


def prompts(job: Job) -> None:
    write_rows(job.out, "prompts", _planned_rows(job))


def ingest(job: Job) -> None:
    if "corpus" in job.inputs:
        generated = {u.prompt.id: u for u in read_manifest(job.input("corpus") / "manifest.jsonl")}
        picks = job.params.get("picks", {})  # the clips that are the rows' voice prompts
        rows = [
            {"id": name, "path": str(generated[picks.get(name, name)].audio), "where": row.where}
            for name, row in generated.items()
        ]
    else:
        rows = _planned_rows(job)
    write_clips(job.out, _clips(rows))


def _clips(rows: list[dict[str, Any]]) -> Iterator[Clip]:
    problems, sha256 = [], cache(file_digest)  # many rows may lie in one file
    for row in rows:
        path = Path(row["path"])
        try:
            yield Clip(
                row["id"],
                row["id"],
                read_recording(Source(path, row.get("part", "")), row["where"]),
            )
        except InputError as error:
            problems.append(str(error))
            continue
        if "sha256" in row and sha256(path) != row["sha256"]:
            problems.append(f"{row['where']}: {path} changed during the run; run it again")
    raise_problems(problems)


def _planned_rows(job: Job) -> list[dict[str, Any]]:
    if job.local["rows"] is None:
        raise InputError(f"this job needs {job.local['manifest']}, which does not exist here")
    return list(job.local["rows"])

"""Finished artifacts on disk. A folder appears whole or not at all, and is never changed."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from preftts.common.errors import InputError
from preftts.common.files import flush, write_if_changed
from preftts.common.hashing import digest, file_digest

RESULTS = Path("results")
FORMAT = 1
RECORD = "done.json"

Record = dict[str, Any]


class DamageError(InputError):
    def __init__(self, folder: Path, name: str) -> None:
        super().__init__(
            f"{folder / name} is damaged: delete {folder} and run the same command again"
        )


@dataclass(frozen=True)
class Store:
    results: Path

    @property
    def work(self) -> Path:
        """Scratch space, which may be deleted whenever nothing is running."""
        return self.results / "work"

    @property
    def root(self) -> Path:
        return self.results / "store"

    @property
    def mirror(self) -> Path:
        return self.results / "shared"

    @property
    def damaged(self) -> Path:
        """A folder for each artifact that was found damaged, to rebuild it once it is deleted."""
        return self.work / "damaged"

    def folder(self, artifact: str) -> Path:
        return self.root / artifact

    def record(self, artifact: str) -> Record | None:
        """What a finished artifact says about itself; None if it is not finished."""
        try:
            return read_record(self.folder(artifact))
        except DamageError:
            (self.damaged / artifact).mkdir(parents=True, exist_ok=True)
            raise

    def verified(self, artifact: str) -> Record:
        """The record, after checking every file against it."""
        folder, record = self.folder(artifact), self.record(artifact)
        if record is None:
            raise InputError(f"{folder} has gone: run the workflow again")
        if name := damaged_file(folder, record):
            write_if_changed(self.damaged / artifact / RECORD, (folder / RECORD).read_bytes())
            raise DamageError(folder, name)
        return record

    def cpu_seconds(self, artifacts: Sequence[str]) -> float:
        """What it took to make these. One that has been pruned is remembered by its readers."""
        known: dict[str, float] = {}
        for artifact in artifacts:
            if record := self.record(artifact):
                known |= record.get("input_cpu_seconds", {}) | {artifact: cpu_seconds_of(record)}
        return sum(known.get(artifact, 0.0) for artifact in artifacts)

    def awaits_repair(self, artifact: str) -> bool:
        return (self.damaged / artifact).exists() and not self.record(artifact)

    def commit(self, artifact: str, built: Path, record: Record) -> None:
        """Add `record` to the folder `built` and move it into the store."""
        (built / RECORD).write_text(json.dumps({"format": FORMAT} | record, indent=1))
        for path in built.rglob("*"):
            flush(path)
        _move_into_place(built, self.folder(artifact))
        self.remember(artifact, record["content_key"])
        shutil.rmtree(self.damaged / artifact, ignore_errors=True)

    def remember(self, artifact: str, content_key: str) -> None:
        """Planning fills this index again from the records, so it is safe to delete."""
        write_if_changed(self.work / "by-content" / content_key, artifact.encode())

    def same_content(self, content_key: str) -> Path | None:
        """A sound artifact that was made by the same code from byte-identical inputs."""
        index = self.work / "by-content" / content_key
        folders = [root / index.read_text() for root in (self.root, self.mirror) if index.exists()]
        return next(filter(sound_record, folders), None)

    def link_whole(self, source: Path, destination: Path) -> None:
        """Make `destination` a folder of hard links to an artifact, all at once."""
        self.work.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.work) as scratch:
            link_tree(source, Path(scratch) / "linked")
            _move_into_place(Path(scratch) / "linked", destination)


def recipe_id(recipe: Mapping[str, Any]) -> str:
    return f"{recipe['stage']}/{digest(recipe)[:16]}"


def stage_of(artifact: str) -> str:
    return artifact.partition("/")[0]


def artifact_at(folder: Path) -> str:
    return f"{folder.parent.name}/{folder.name}"


def artifacts_in(root: Path, stage: str = "*") -> list[str]:
    """Folders that are named as we name them, finished or not."""
    folders = root.glob(f"{stage}/*/")
    return [artifact_at(folder) for folder in folders if re.fullmatch("[0-9a-f]{16}", folder.name)]


def read_record(folder: Path) -> Record | None:
    try:
        record: Record = json.loads((folder / RECORD).read_bytes())
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise DamageError(folder, RECORD) from error
    if record["format"] != FORMAT:
        raise InputError(f"{folder} was written by a later preftts: upgrade to read it")
    # A record may come from a colleague, and its names become paths.
    if any(name.startswith("/") or ".." in name.split("/") for name in record["files"]):
        raise DamageError(folder, RECORD)
    return record


def damaged_file(folder: Path, record: Record) -> str | None:
    """The first file that is missing or is not what the record says."""
    for name, expected in record["files"].items():
        path = folder / name
        has_its_size = path.is_file() and path.stat().st_size == expected["size"]
        if not has_its_size or file_digest(path) != expected["sha256"]:
            return str(name)
    return None


def sound_record(folder: Path) -> Record | None:
    """The record of an artifact that is whole and undamaged."""
    try:
        record = read_record(folder)
    except DamageError:
        return None
    return record if record and not damaged_file(folder, record) else None


def describe_files(folder: Path) -> dict[str, dict[str, Any]]:
    return {
        path.relative_to(folder).as_posix(): {
            "size": path.stat().st_size,
            "sha256": file_digest(path),
        }
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }


def cpu_seconds_of(record: Record) -> float:
    """The first releases recorded the wall clock alone."""
    return float(record["cpu_seconds" if "cpu_seconds" in record else "seconds"])


def fingerprint(folder: Path) -> str:
    """A short name for a finished artifact's bytes."""
    record = read_record(folder)
    assert record
    return contents(record)[:16]


def contents(record: Mapping[str, Any]) -> str:
    """One digest for all of an artifact's files."""
    return digest(record["files"])


def link_tree(source: Path, destination: Path) -> None:
    shutil.copytree(
        source,
        destination,
        copy_function=lambda file, link: os.link(os.path.realpath(file), link),
        dirs_exist_ok=True,
    )


def _move_into_place(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if destination.exists() and not (destination / RECORD).exists():
        shutil.rmtree(destination)  # what an interrupted deletion left
    source.rename(destination)

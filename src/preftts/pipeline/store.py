"""Finished artifacts on disk. A folder appears whole or not at all, and is never changed."""

import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from preftts.errors import InputError
from preftts.files import flush, write_if_changed
from preftts.hashing import digest, file_digest

FORMAT = 1
RECORD = "done.json"

Record = dict[str, Any]


@dataclass(frozen=True)
class Store:
    results: Path

    @property
    def work(self) -> Path:
        """Scratch space, which may be deleted whenever nothing is running."""
        return self.results / "work"

    def folder(self, artifact: str) -> Path:
        return self.results / "store" / artifact

    def record(self, artifact: str) -> Record | None:
        """What a finished artifact says about itself; None if it is not finished."""
        return read_record(self.folder(artifact))

    def verified(self, artifact: str) -> Record:
        """The record, after checking every file against it."""
        folder, record = self.folder(artifact), self.record(artifact)
        if record is None:
            raise InputError(f"{folder} has gone: run the workflow again")
        for name, expected in record["files"].items():
            if not (folder / name).is_file() or file_digest(folder / name) != expected["sha256"]:
                raise _damaged(folder, name)
        return record

    def commit(self, artifact: str, built: Path, record: Record) -> None:
        """Add `record` to the folder `built` and move it into the store."""
        (built / RECORD).write_text(json.dumps({"format": FORMAT} | record, indent=1))
        for path in built.rglob("*"):
            flush(path)
        _move_into_place(built, self.folder(artifact))
        self.remember(artifact, record["content_key"])

    def remember(self, artifact: str, content_key: str) -> None:
        write_if_changed(self.work / "by-content" / content_key, artifact.encode())

    def twin(self, content_key: str) -> str | None:
        """A finished artifact that was made by the same code from byte-identical inputs."""
        index = self.work / "by-content" / content_key
        artifact = index.read_text() if index.exists() else None
        record = self.record(artifact) if artifact else None
        return artifact if record and record["content_key"] == content_key else None

    def link_whole(self, source: Path, destination: Path) -> None:
        """Make `destination` a folder of hard links to an artifact, all at once."""
        self.work.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.work) as scratch:
            link_tree(source, Path(scratch) / "linked")
            _move_into_place(Path(scratch) / "linked", destination)


def read_record(folder: Path) -> Record | None:
    try:
        record: Record = json.loads((folder / RECORD).read_bytes())
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise _damaged(folder, RECORD) from error
    if record["format"] != FORMAT:
        raise InputError(f"{folder} was written by a later preftts: upgrade to read it")
    # A record may come from a colleague, and its names become paths.
    if any(name.startswith("/") or ".." in name.split("/") for name in record["files"]):
        raise _damaged(folder, RECORD)
    return record


def describe_files(folder: Path) -> dict[str, dict[str, Any]]:
    return {
        path.relative_to(folder).as_posix(): {
            "size": path.stat().st_size,
            "sha256": file_digest(path),
        }
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }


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


def _damaged(folder: Path, name: str) -> InputError:
    return InputError(
        f"{folder / name} is damaged: delete {folder}, and its copy in results/shared if there "
        "is one, and run again"
    )


def _move_into_place(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if destination.exists() and not (destination / RECORD).exists():
        shutil.rmtree(destination)  # what an interrupted deletion left
    source.rename(destination)

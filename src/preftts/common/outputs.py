"""Where a command writes. It replaces only what it wrote there itself and nobody has changed.

A hidden ledger beside the output holds the command's name and the digests of its files.
"""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from preftts.common.errors import InputError
from preftts.common.files import write_atomically
from preftts.common.git_ignore import keep_out_of_git
from preftts.common.hashing import file_digest

FORMAT = 1
LEDGER = ".preftts"


@dataclass(frozen=True)
class Ledger:
    path: Path
    command: str
    # By file: its digest, and while it is being replaced also that of what replaces it.
    files: dict[str, list[str]]

    @classmethod
    def read(cls, path: Path, command: str) -> Ledger:
        if not path.exists():
            return cls(path, command, {})
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] != FORMAT:
                raise InputError(f"{path} was written by a later preftts: upgrade to read it")
            return cls(path, stored["command"], dict(stored["files"]))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is not a list of preftts's files: move it away") from error

    def holds(self, name: str) -> bool:
        file = self.path.parent / name
        # A ledger may come from a colleague, and its names become paths.
        is_inside = file.resolve().is_relative_to(self.path.parent.resolve())
        is_plain = is_inside and file.is_file() and not file.is_symlink()
        return is_plain and name in self.files and file_digest(file) in self.files[name]

    def require(self, name: str, command: str) -> None:
        """Stop unless `command` may write this file."""
        file = self.path.parent / name
        if not os.path.lexists(file) or (command == self.command and self.holds(name)):
            return
        if file.is_file() and not file.stat().st_size:
            return  # as `mktemp` leaves it
        is_changed = command == self.command and name in self.files
        why = "has changed since it was written" if is_changed else f"is not `{command}`'s own"
        raise InputError(f"{file} {why}, and is left as it is: delete it, or write elsewhere")

    @contextmanager
    def replacing(self, command: str, digests: dict[str, str]) -> Iterator[None]:
        """Old and new files are both listed meanwhile, so an interrupted command can run again."""
        both = {name: [*self.files.get(name, []), new] for name, new in digests.items()}
        self._write(command, self.files | both)
        yield
        self._write(command, {name: [new] for name, new in digests.items()})

    def _write(self, command: str, files: dict[str, list[str]]) -> None:
        stored = {"format": FORMAT, "command": command, "files": files}
        write_atomically(self.path, json.dumps(stored, indent=1).encode())


class OutputFile:
    """Making one refuses a bad destination, which is best done before the work."""

    def __init__(self, command: str, path: Path, inputs: Iterable[Path] = ()) -> None:
        self.command, self.path = command, path.resolve()
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: --out must be a file")
        require_writable(path)
        _spare([path], inputs)
        self._checked_ledger()

    def write(self, content: bytes) -> None:
        digests = {self.path.name: hashlib.sha256(content).hexdigest()}
        with self._checked_ledger().replacing(self.command, digests):
            write_atomically(self.path, content)

    def _checked_ledger(self) -> Ledger:
        ledger = Ledger.read(self.path.with_name(f".{self.path.name}{LEDGER}"), self.command)
        ledger.require(self.path.name, self.command)
        return ledger


class OutputFolder:
    """Its files may hold recordings or listeners' names, so git is told to ignore them."""

    def __init__(
        self, command: str, folder: Path, unlisted: tuple[str, Iterable[str]] | None = None
    ) -> None:
        """`unlisted` names the command and the files of a release that kept no ledger."""
        self.command, self.folder = command, folder
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file, and `{command}` writes a folder")
        require_writable(folder / LEDGER)
        self.ledger = Ledger.read(folder / LEDGER, command)
        if unlisted and not self.ledger.files:
            digests = {name: [file_digest(folder / name)] for name in unlisted[1]}
            self.ledger = Ledger(folder / LEDGER, unlisted[0], digests)
        if self.ledger.command != command:
            raise InputError(
                f"{folder} holds what `{self.ledger.command}` wrote: name a new or empty folder"
            )
        if not self.ledger.files and any(folder.glob("[!.]*")):
            raise InputError(f"{folder} holds other files: name a new or empty folder")
        for name in self.ledger.files:
            if "/" not in name:  # these are written every time, so say it before the work
                self.ledger.require(name, command)

    def spare(self, inputs: Iterable[Path]) -> None:
        _spare([self.folder / name for name in self.ledger.files], inputs)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """An empty folder, whose files then take the place of the earlier ones."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder, prefix=".") as scratch:
            (built := Path(scratch) / "built").mkdir()
            keep_out_of_git(Path(scratch), [built.name])  # a kill would leave it behind
            yield built
            self._publish(built)

    def _publish(self, built: Path) -> None:
        files = (path for path in sorted(built.rglob("*")) if path.is_file())
        digests = {path.relative_to(built).as_posix(): file_digest(path) for path in files}
        for name in digests:
            self.ledger.require(name, self.command)
        keep_out_of_git(self.folder, [LEDGER, *(path.name for path in sorted(built.iterdir()))])
        with self.ledger.replacing(self.command, digests):
            for name in digests:
                (self.folder / name).parent.mkdir(exist_ok=True)
                (built / name).replace(self.folder / name)
            for name in filter(self.ledger.holds, self.ledger.files.keys() - digests.keys()):
                (self.folder / name).unlink()


def require_writable(path: Path) -> None:
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path}: cannot write in {folder}")


def _spare(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """By inode, which sees through links of both kinds."""
    if not (existing := {_inode(path): path for path in outputs if path.exists()}):
        return
    for path in inputs:
        if path.exists() and (output := existing.get(_inode(path))):
            raise InputError(f"{output}: --out would overwrite the input {path}")


def _inode(path: Path) -> tuple[int, int]:
    stat = path.stat()
    return stat.st_dev, stat.st_ino

"""Digests of the user's files, remembered so that planning reads only what changed."""

import json
import os
from pathlib import Path

from preftts.common.files import write_atomically
from preftts.common.hashing import digest, file_digest


class FileDigests:
    def __init__(self, memo_file: Path) -> None:
        self._memo_file = memo_file
        self._memo = json.loads(memo_file.read_bytes()) if memo_file.exists() else {}
        self._changed = False

    def of_file(self, path: Path) -> str:
        stat = path.stat()
        # The change time moves even when an edit keeps the size and restores the mtime.
        stamp = [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino]
        key = os.path.abspath(path)  # noqa: PTH100  (pathlib takes ten times as long)
        if key not in self._memo or self._memo[key][0] != stamp:
            self._memo[key] = [stamp, file_digest(path)]
            self._changed = True
        return str(self._memo[key][1])

    def of_tree(self, path: Path) -> str:
        """The digest of a file, or of a folder's files apart from hidden ones."""
        if path.is_file():
            return self.of_file(path)
        names = (file.relative_to(path) for file in path.rglob("*") if file.is_file())
        visible = (name for name in names if not any(p.startswith(".") for p in name.parts))
        return digest({name.as_posix(): self.of_file(path / name) for name in visible})

    def save(self) -> None:
        if self._changed:
            write_atomically(self._memo_file, json.dumps(self._memo).encode())

"""What stands for a backend's weights in an id: a folder's contents, or a hub model's revision."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

from preftts.errors import InputError
from preftts.files import write_atomically
from preftts.pipeline.digests import FileDigests
from preftts.pipeline.store import RECORD, Store
from preftts.plugins import Registry
from preftts.weights import fetch, hub_name

LOCK_FORMAT = 1


class WeightIds:
    """`results/models.lock` pins each hub name to the revision that it had when first planned."""

    def __init__(self, store: Store, digests: FileDigests) -> None:
        self.store = store
        self.digests = digests
        self._lock_file = store.results / "models.lock"
        self._is_first = not self._lock_file.exists()
        lock: dict[str, Any] = {"format": LOCK_FORMAT, "revisions": {}, "known_by_name": []}
        self._lock = lock if self._is_first else json.loads(self._lock_file.read_bytes())
        if self._lock["format"] != LOCK_FORMAT:
            raise InputError(
                f"{self._lock_file} was written by a later preftts: upgrade to read it"
            )
        self._changed = False

    def identify(self, name: str, registry: Registry) -> tuple[str, str]:
        """A backend's identity, and the name that loads exactly those weights."""
        kind, source = registry.parse(name)
        code = registry.identity(kind)
        if not source:
            return code, name
        if Path(source).exists():
            return f"{code}:{self.digests.of_tree(Path(source))}", name
        if kind not in registry.built_in:
            return f"{code}:{source}", name  # it may mean anything to the plug-in
        pinned = f"{kind}:{hub_name(source)[0]}@{self._revision(source)}"
        return name if source in self._lock["known_by_name"] else pinned, pinned

    def _revision(self, source: str) -> str:
        if source not in self._lock["revisions"]:
            self._lock["revisions"][source] = fetch(source, ["config.json"]).name
            if self._is_first and source in self._named_in_the_store:
                self._lock["known_by_name"].append(source)
            self._changed = True
        return str(self._lock["revisions"][source])

    @cached_property
    def _named_in_the_store(self) -> set[str]:
        """Version 0.1 knew a hub recogniser by its name alone. Its transcripts keep their ids."""
        folders = (self.store.folder("transcribe"), self.store.mirror / "transcribe")
        records = (json.loads(path.read_bytes()) for f in folders for path in f.glob(f"*/{RECORD}"))
        return {record["params"]["scorer"].partition(":")[2] for record in records}

    def save(self) -> None:
        self.digests.save()
        if self._changed:
            write_atomically(self._lock_file, (json.dumps(self._lock, indent=1) + "\n").encode())

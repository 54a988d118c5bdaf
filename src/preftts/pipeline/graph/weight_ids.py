"""What stands for a backend's weights in an id: a folder's contents, or a hub model's revision."""

import json
from pathlib import Path
from typing import Any

from preftts.common.errors import InputError
from preftts.common.files import write_atomically
from preftts.common.registry import Pinned, Registry
from preftts.common.weights import fetch, hub_name
from preftts.pipeline.graph.digests import FileDigests
from preftts.pipeline.store.artifacts import Store

LOCK_FORMAT = 1


class WeightIds:
    """`results/models.lock` pins each hub name to the revision that it had when first planned."""

    def __init__(self, store: Store, digests: FileDigests) -> None:
        self.store = store
        self.digests = digests
        self._lock_file = store.results / "models.lock"
        lock: dict[str, Any] = {"format": LOCK_FORMAT, "revisions": {}}
        self._lock = json.loads(self._lock_file.read_bytes()) if self._lock_file.exists() else lock
        if self._lock["format"] != LOCK_FORMAT:
            raise InputError(
                f"{self._lock_file} was written by a later preftts: upgrade to read it"
            )
        self._changed = False

    def identify(self, name: str, registry: Registry) -> Pinned:
        """A backend's identity, and the name that loads exactly those weights."""
        kind, source = registry.parse(name)
        code = registry.identity(kind)
        if not source:
            return Pinned(code, name)
        if Path(source).exists():
            return Pinned(f"{code}:{self.digests.of_tree(Path(source))}", name)
        if kind not in registry.built_in:
            return Pinned(f"{code}:{source}", name)  # it may mean anything to the plug-in
        pinned = f"{kind}:{hub_name(source)[0]}@{self._revision(source)}"
        return Pinned(pinned, pinned)

    def _revision(self, source: str) -> str:
        if source not in self._lock["revisions"]:
            self._lock["revisions"][source] = fetch(source, ["config.json"]).name
            self._changed = True
        return str(self._lock["revisions"][source])

    def save(self) -> None:
        self.digests.save()
        if self._changed:
            write_atomically(self._lock_file, (json.dumps(self._lock, indent=1) + "\n").encode())

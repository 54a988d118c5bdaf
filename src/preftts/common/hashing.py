"""Digests and seeds that are the same on every machine and in every run."""

import hashlib
import json
from pathlib import Path

_ENCODER = json.JSONEncoder(sort_keys=True)


def digest(value: object) -> str:
    """SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(_ENCODER.encode(value).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seed_for(*parts: object) -> int:
    """A 60-bit seed for one item, independent of its batch, shard and order."""
    return int(digest(parts)[:15], 16)

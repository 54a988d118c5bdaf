"""`results/shared`: a disposable mirror of hard links, the only part of the store that DVC sees.

DVC prunes what it tracks on checkout, so giving it the store itself would lose new artifacts.
"""

import shutil
from collections.abc import Iterable
from pathlib import Path

from preftts.pipeline.store import Record, Store, read_record


def mirror(store: Store) -> Path:
    return store.results / "shared"


def restore(store: Store, artifact: str) -> Record | None:
    """Link an artifact into the store if it has been pulled whole."""
    folder = mirror(store) / artifact
    if record := _record_if_whole(folder):
        store.link_whole(folder, store.folder(artifact))
        store.remember(artifact, record["content_key"])
    return record


def _record_if_whole(folder: Path) -> Record | None:
    record = read_record(folder)
    whole = record and all(
        (folder / name).is_file() and (folder / name).stat().st_size == file["size"]
        for name, file in record["files"].items()
    )
    return record if whole else None


def share(store: Store, artifacts: Iterable[str]) -> None:
    """Make the mirror hold exactly those of `artifacts` that are finished."""
    finished = {artifact: record for artifact in artifacts if (record := store.record(artifact))}
    mirror(store).mkdir(parents=True, exist_ok=True)
    for folder in list(mirror(store).glob("*/*/")):
        wanted = finished.get(folder.relative_to(mirror(store)).as_posix())
        if wanted is None or wanted != _record_if_whole(folder):
            shutil.rmtree(folder)
    for artifact in finished:
        if not (mirror(store) / artifact).exists():
            store.link_whole(store.folder(artifact), mirror(store) / artifact)

"""`results/shared`: a disposable mirror of hard links, the only part of the store that DVC sees.

DVC prunes what it tracks on checkout, so giving it the store itself would lose new artifacts.
"""

import shutil
from collections.abc import Iterable
from pathlib import Path

from preftts.common.errors import InputError, raise_problems
from preftts.pipeline.store.artifacts import RECORD, Record, Store, artifacts_in, sound_record
from preftts.pipeline.store.lineage import is_trained


def restore(store: Store, artifact: str) -> Record | None:
    """Link an artifact into the store if it has been pulled whole and undamaged."""
    if record := sound_record(folder := store.mirror / artifact):
        store.link_whole(folder, store.folder(artifact))
    return record


def share(store: Store, artifacts: Iterable[str]) -> int:
    """Make the mirror hold exactly those of `artifacts` that are finished, and count them."""
    finished, problems = {}, []
    for artifact in sorted(artifacts):
        try:
            if store.record(artifact) or restore(store, artifact):
                finished[artifact] = store.verified(artifact)
            elif is_trained(artifact) and not store.awaits_repair(artifact):
                problems += _unsound_copy(store.mirror / artifact)
        except InputError as error:
            problems.append(str(error))
    raise_problems(problems)
    store.mirror.mkdir(parents=True, exist_ok=True)
    for artifact in artifacts_in(store.mirror):
        if artifact not in finished or not _is_mirrored(store, artifact, finished[artifact]):
            shutil.rmtree(store.mirror / artifact)
    for artifact in finished:
        if not (store.mirror / artifact).exists():
            store.link_whole(store.folder(artifact), store.mirror / artifact)
    return len(finished)


def _unsound_copy(folder: Path) -> list[str]:
    """Dropping it would take a colleague's checkpoint out of the next push."""
    remedy = "pull it again, or delete it to share without it"
    return [f"{folder} is damaged or incomplete: {remedy}"] if folder.exists() else []


def _is_mirrored(store: Store, artifact: str, record: Record) -> bool:
    """Links to files that have just been verified need not be read again."""
    ours, theirs = store.folder(artifact), store.mirror / artifact
    names = [RECORD, *record["files"]]
    is_linked = all((theirs / n).exists() and (theirs / n).samefile(ours / n) for n in names)
    return is_linked or sound_record(theirs) == record

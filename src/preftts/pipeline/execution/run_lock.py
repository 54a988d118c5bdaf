"""One run at a time in an experiment's folder. A killed run leaves no lock behind."""

import sys

from filelock import BaseFileLock, FileLock, Timeout

from preftts.pipeline.store.artifacts import Store


def lock_folder(store: Store) -> BaseFileLock:
    """Waits for any other run. The lock holds while the caller keeps it."""
    store.work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(store.work / "run.lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print("Another run is using this folder: waiting for it to end.", file=sys.stderr)
        lock.acquire()
    return lock

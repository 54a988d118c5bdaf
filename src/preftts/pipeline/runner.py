"""Build one artifact from its spec."""

import shutil
import sys
import time
from dataclasses import replace
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import TypeAdapter

from preftts.errors import InputError
from preftts.pipeline.backends import Backends
from preftts.pipeline.catalogue import STAGES
from preftts.pipeline.config import ComputeConfig
from preftts.pipeline.job import Job
from preftts.pipeline.lineage import Lineage
from preftts.pipeline.plan import check_readers
from preftts.pipeline.store import RECORD, Store, artifact_at, contents, describe_files, link_tree

# By module: the distributions whose versions an artifact records, if its job had them loaded.
LIBRARIES = {
    name: name
    for name in "preftts torch transformers numpy librosa pyworld resemblyzer pypinyin".split()  # noqa: SIM905
} | {
    "peft": "peft",
    "funasr": "funasr",
    "speechbrain": "speechbrain",
    "piper_tts": "piper-tts",
    "sklearn": "scikit-learn",
}


def build(store: Store, spec: dict[str, Any], threads: int) -> None:
    artifact, recipe = spec["id"], spec["recipe"]
    if STAGES[recipe["stage"]].code != recipe["code"]:
        raise InputError("the code has changed since this job was planned: run the workflow again")
    if spec["is_pin"]:
        raise InputError(
            f"{store.folder(artifact)} has gone, and only earlier code could make it: restore it, "
            "or build a table that lists this arm to train it anew"
        )
    work = store.work / "building" / artifact
    work.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{work}.lock"):
        if not store.record(artifact):
            _build(store, spec, work, threads)
            shutil.rmtree(work)


def _build(store: Store, spec: dict[str, Any], work: Path, threads: int) -> None:
    started = time.monotonic()
    artifact, recipe = spec["id"], spec["recipe"]
    inputs: dict[str, list[str]] = recipe["inputs"]
    found = {name: contents(store.verified(name)) for names in inputs.values() for name in names}
    content_key = Lineage(store).content_key(recipe, found)
    out, scratch = work / "out", work / content_key
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    scratch.mkdir(exist_ok=True)
    # An edit that left a cheap stage's output alone must not cost the expensive ones after it.
    if twin := store.twin(content_key):
        link_tree(twin, out)
        (out / RECORD).unlink()
        print(f"same inputs as {artifact_at(twin)}: linked its files")
    else:
        folders = {role: [store.folder(name) for name in names] for role, names in inputs.items()}
        compute = ComputeConfig(**spec["compute"])
        backends = TypeAdapter(Backends).validate_python(spec["backends"])
        job = Job(
            recipe["params"], spec["local"], folders, out, scratch, compute, threads, backends
        )
        board = store.results / "logs" / "tensorboard" / f"{recipe['stage']}.{spec['name']}"
        _run_stage(recipe["stage"], replace(job, board=board))
    record = recipe | {
        "files": describe_files(out),
        "input_contents": found,
        "content_key": content_key,
        "linked_from": twin and artifact_at(twin),
        "libraries": {
            name: metadata.version(name)
            for module, name in LIBRARIES.items()
            if module in sys.modules
        },
        "finished_at": round(time.time(), 3),
        "seconds": round(time.monotonic() - started, 2),
    }
    check_readers(store, artifact, contents(record), spec["readers"])
    store.commit(artifact, out, record)


def _run_stage(name: str, job: Job) -> None:
    stage, count = getattr(import_module(STAGES[name].module), name), job.compute.training_processes
    if count == 1 or not STAGES[name].trains_model:
        stage(job)
        return
    from preftts.training.processes import run_on_processes

    def work(process: int, device: str) -> None:
        compute = job.compute.model_copy(update={"device": device})
        stage(replace(job, compute=compute, process=process, processes=count))

    run_on_processes(work, count, job.compute.device)

"""Build one artifact from its spec."""

import os
import shutil
import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from preftts.common.errors import InputError
from preftts.pipeline.backends import Backends
from preftts.pipeline.config.sections import ComputeConfig
from preftts.pipeline.execution.plan import Spec, check_readers
from preftts.pipeline.job import Job
from preftts.pipeline.stage import Node
from preftts.pipeline.stages import STAGES
from preftts.pipeline.store.artifacts import (
    RECORD,
    RESULTS,
    Store,
    artifact_at,
    contents,
    cpu_seconds_of,
    describe_files,
    link_tree,
)
from preftts.pipeline.store.lineage import Lineage
from preftts.training.trackers import TensorBoard, tracking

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


def build(store: Store, spec: Spec, threads: int) -> None:
    artifact, recipe = spec["id"], spec["recipe"]
    if STAGES[recipe["stage"]].code() != recipe["code"]:
        raise InputError("the code has changed since this job was planned: run the workflow again")
    work = store.work / "building" / artifact
    work.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{work}.lock"):
        if not store.record(artifact):
            _build(store, spec, work, threads)
            shutil.rmtree(work)


def _build(store: Store, spec: Spec, work: Path, threads: int) -> None:
    started, cpu_before = time.monotonic(), _cpu_seconds()
    artifact, recipe = spec["id"], spec["recipe"]
    inputs: dict[str, list[str]] = recipe["inputs"]
    records = {name: store.verified(name) for names in inputs.values() for name in names}
    found = {name: contents(record) for name, record in records.items()}
    content_key = Lineage(store).content_key(recipe, found)
    out, scratch = work / "out", work / content_key
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    scratch.mkdir(exist_ok=True)
    # An edit that left a cheap stage's output alone must not cost the expensive ones after it.
    node = STAGES[recipe["stage"]].from_json(spec["node"] | {"artifact": artifact})
    if same := store.same_content(content_key):
        link_tree(same, out)
        (out / RECORD).unlink()
        print(f"same inputs as {artifact_at(same)}: linked its files")
    else:
        compute = ComputeConfig(**spec["compute"])
        backends = TypeAdapter(Backends).validate_python(spec["backends"])
        _run(node, Job(out, scratch, compute, threads, backends))
    record = recipe | {
        "label": node.label,
        "files": describe_files(out),
        "input_contents": found,
        "content_key": content_key,
        "linked_from": same and artifact_at(same),
        "libraries": {
            name: metadata.version(name)
            for module, name in LIBRARIES.items()
            if module in sys.modules
        },
        "finished_at": round(time.time(), 3),
        "seconds": round(time.monotonic() - started, 2),
        "cpu_seconds": store.cpu_seconds([artifact_at(same)])
        if same
        else round(_cpu_seconds() - cpu_before, 2),
        "input_cpu_seconds": {name: cpu_seconds_of(record) for name, record in records.items()},
    }
    check_readers(store, artifact, contents(record), spec["readers"])
    store.commit(artifact, out, record)


def _cpu_seconds() -> float:
    """Of this process and of its finished children."""
    return sum(os.times()[:4])


def _run(node: Node, job: Job) -> None:
    if (count := job.compute.training_processes) == 1 or node.resources.trains != "lm":
        _run_logged(node, job)
        return
    from preftts.training.processes import run_on_processes

    def work(process: int, device: str) -> None:
        compute = job.compute.model_copy(update={"device": device})
        _run_logged(node, replace(job, compute=compute, process=process, processes=count))

    run_on_processes(work, count, job.compute.device)


def _run_logged(node: Node, job: Job) -> None:
    if job.process or not node.resources.trains:
        node.run(job)
        return
    name, compute = f"{node.stage}.{node.job_name}", job.compute
    board = TensorBoard(RESULTS / "logs" / "tensorboard" / name)
    with tracking(compute.log_with, compute.log_project, name, node.recipe["params"]) as track:

        def log(row: Mapping[str, float]) -> None:
            board.log(row)
            track(row)

        node.run(replace(job, log=log))

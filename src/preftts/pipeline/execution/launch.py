"""Run each job in a process of its own, forked from one that has paid for the imports."""

import errno
import multiprocessing
import os
import shutil
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from preftts.common.errors import FULL_DISK, InputError, explanation
from preftts.pipeline.execution.gpus import VISIBLE, GpuPool
from preftts.pipeline.execution.plan import read_spec
from preftts.pipeline.execution.runner import build
from preftts.pipeline.store.artifacts import RESULTS, Store

NEARLY_FULL = 2**16  # bytes
JOB_ENVIRONMENT = {
    "PYTORCH_NVML_BASED_CUDA_CHECK": "1",  # asking for a GPU must not start CUDA before the fork
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "TRANSFORMERS_VERBOSITY": "error",
    "TQDM_MININTERVAL": "5",
}


def launch(marker: str, log: str, threads: int, gpus: GpuPool) -> None:
    """Build the artifact behind `marker`, or raise an `InputError` that says why not."""
    with gpus.reserved(read_spec(marker)["demand"]["gpu_percent"]) as reserved:
        _fork(marker, log, threads, reserved)
    Path(marker).touch()


def _fork(marker: str, log: str, threads: int, gpus: list[str]) -> None:
    for name, value in JOB_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    context = multiprocessing.get_context("forkserver")
    # Each child imports the main module again, so Snakemake is preloaded too.
    context.set_forkserver_preload(["snakemake.cli", "preftts.pipeline.execution.preload"])
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_run, args=(marker, log, threads, gpus, sender))
    process.start()
    sender.close()
    with receiver:
        try:
            failure = receiver.recv()
        except EOFError:
            failure = "the job's process died, perhaps for lack of memory"
    process.join()
    if failure:
        raise InputError(failure)


def _run(marker: str, log: str, threads: int, gpus: list[str], sender: Connection) -> None:
    failure = None
    try:
        _prepare(log, threads, gpus)
        build(Store(RESULTS), read_spec(marker), threads)
    except Exception as error:
        failure = _account(error)
        with suppress(OSError):  # the log may have no room either
            print(failure if isinstance(error, InputError) else traceback.format_exc(), flush=True)
    sender.send(failure)


def _account(error: Exception) -> str:
    # torch and safetensors report a full disk in words of their own.
    if shutil.disk_usage(RESULTS).free < NEARLY_FULL or os.strerror(errno.ENOSPC) in str(error):
        return FULL_DISK
    if isinstance(error, InputError):
        return str(error)
    return f"{type(error).__name__}: {explanation(error)} (its traceback is in the log)"


def _prepare(log: str, threads: int, gpus: list[str]) -> None:
    import torch
    from threadpoolctl import threadpool_limits

    with Path(log).open("w") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    if gpus:
        os.environ[VISIBLE] = ",".join(gpus)
        print(f"{VISIBLE}={os.environ[VISIBLE]}", flush=True)
    threadpool_limits(threads)
    torch.set_num_threads(threads)

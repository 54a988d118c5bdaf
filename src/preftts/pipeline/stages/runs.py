"""What the stages that train or load a model have in common."""

import json
from dataclasses import replace
from pathlib import Path

from preftts.models.protocols import Codec, SpeechLM
from preftts.pipeline.backends import checkpoint_folder
from preftts.pipeline.boards import Board
from preftts.pipeline.job import Job
from preftts.training.loop import Run


def released(job: Job) -> None:
    """The user's weights stay where they are. This artifact only says which they are."""
    (job.out / "released.json").write_text(json.dumps(job.params, indent=1, sort_keys=True))


def training_run(job: Job) -> Run:
    compute = job.compute
    run = Run(
        job.params.get("seed", 0),
        job.device,
        job.scratch / "resume.pt",
        compute.resume_seconds,
        job.params.get("precision", "float32"),
        compute.batch_tokens,
        compute.gradient_checkpointing,
        job.process,
        job.processes,
    )
    return replace(run, log=Board(job.board).log) if job.board else run


def start_folder(job: Job) -> Path | None:
    unit = "epoch" if "epoch" in job.params else "step"
    return checkpoint_folder(job.input("model"), unit, job.params[unit])


def load_model(job: Job) -> SpeechLM:
    return job.backends.load_model(start_folder(job), job.device)


def load_codec(job: Job) -> Codec:
    return job.backends.load_codec(job.input("codec"), job.device)

"""What the stages that train or load a model have in common."""

from pathlib import Path

from preftts.models.llama import LlamaSpeechLM
from preftts.models.protocols import SpeechLM
from preftts.pipeline.job import Job
from preftts.training.loop import Run


def training_run(job: Job) -> Run:
    return Run(
        job.params["seed"], job.device, job.scratch / "resume.pt", job.compute.resume_seconds
    )


def checkpoint_folder(artifact: Path, step: int) -> Path:
    return artifact / f"step_{step}"


def load_model(job: Job) -> SpeechLM:
    return LlamaSpeechLM.load(checkpoint_folder(job.input("model"), job.params["step"]), job.device)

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


def checkpoint_folder(artifact: Path, unit: str, count: int) -> Path:
    return artifact / f"{unit}_{count}"


def load_model(job: Job) -> SpeechLM:
    unit = "epoch" if "epoch" in job.params else "step"
    folder = checkpoint_folder(job.input("model"), unit, job.params[unit])
    return LlamaSpeechLM.load(folder, job.device)

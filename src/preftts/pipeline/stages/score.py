"""Derive one shard's scores from its stored measurements. No audio is read."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from preftts.pipeline import formats
from preftts.pipeline.job import Job
from preftts.scoring import metrics
from preftts.scoring.pitch import Contour
from preftts.scoring.registry import METRICS


def score(job: Job) -> None:
    formats.write_rows(job.out, "scores", _scores(job))


def _scores(job: Job) -> Iterator[dict[str, Any]]:
    prompts = formats.read_prompts(job.inputs["prompts"])
    candidates = {c.id: c for c in formats.read_candidates(job.inputs["candidates"])}
    embeddings, voices = _embeddings(job, "embeddings"), _embeddings(job, "voices")
    contours, references = _contours(job, "contours"), _contours(job, "references")
    for row in formats.read_rows(job.inputs["transcripts"], "transcripts"):
        clip_id, prompt_id = row["id"], row["prompt_id"]
        candidate = candidates.get(clip_id)  # recordings have none
        yield row | metrics.score(
            prompts[prompt_id],
            metrics.Analysis(row["transcript"], embeddings[clip_id], contours[clip_id]),
            metrics.Analysis("", voices[prompt_id], references[prompt_id]),
            METRICS,
            empty=candidate is not None and not candidate.codes,
            truncated=candidate is not None and candidate.truncated,
        )


def _embeddings(job: Job, role: str) -> dict[str, metrics.Embedding]:
    return {
        row["id"]: np.frombuffer(row["embedding"], np.float32) if row["embedding"] else None
        for row in formats.read_rows(job.inputs[role], "embeddings")
    }


def _contours(job: Job, role: str) -> dict[str, Contour]:
    contours = {}
    for row in formats.read_rows(job.inputs[role], "contours"):
        f0, cepstra = (np.frombuffer(row[name], np.float32) for name in ("f0", "cepstra"))
        contours[row["id"]] = Contour(f0, cepstra.reshape(len(f0), -1))
    return contours

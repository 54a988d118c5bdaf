"""Derive one shard's scores from its stored measurements. No audio is read."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from preftts.pipeline import formats
from preftts.pipeline.job import Job
from preftts.scoring import metrics
from preftts.scoring.pitch import Contour
from preftts.scoring.registry import COMPARISONS
from preftts.text.error_rates import Counting
from preftts.text.tags import Tags
from preftts.text.tokens import with_tags_of


def score(job: Job) -> None:
    ratings: dict[str, dict[str, float]] = defaultdict(dict)
    for row in _rows(job, "ratings", "ratings"):
        ratings[row["id"]][row["metric"]] = row["value"]
    rated = sorted({metric for clip in ratings.values() for metric in clip})
    measured = [m for m in (*COMPARISONS, *rated) if m != "sim" or "embeddings" in job.inputs]
    formats.write_rows(job.out, "scores", _scores(job, measured, ratings), rated)


def _scores(
    job: Job, measured: list[str], ratings: dict[str, dict[str, float]]
) -> Iterator[dict[str, Any]]:
    counting = Counting(Tags(**job.params["tags"]), job.params["rule"])
    prompts = formats.read_prompts(job.inputs["prompts"])
    candidates = {c.id: c for c in formats.read_candidates(job.inputs["candidates"])}
    embeddings, voices = _embeddings(job, "embeddings"), _embeddings(job, "voices")
    contours, references = _contours(job, "contours"), _contours(job, "references")
    tagged = {row["id"]: row["transcript"] for row in _rows(job, "tagged", "transcripts")}
    for row in _rows(job, "transcripts", "transcripts"):
        clip, prompt, transcript = row["id"], prompts[row["prompt_id"]], row["transcript"]
        if tagged:
            sides = (counting.tags.standardise(t, "recogniser") for t in (tagged[clip], transcript))
            transcript = with_tags_of(*sides)
        candidate = candidates.get(clip)  # recordings have none
        said, heard = counting.tokens(prompt.text, transcript, prompt.language)
        yield (row | {"said": said, "heard": heard}) | metrics.score(
            prompt,
            metrics.Analysis(transcript, embeddings.get(clip), contours.get(clip), ratings[clip]),
            metrics.Analysis("", voices.get(prompt.id), references.get(prompt.id)),
            measured,
            counting,
            empty=candidate is not None and not candidate.codes,
            truncated=candidate is not None and candidate.truncated,
        )


def _rows(job: Job, role: str, name: str) -> Iterator[dict[str, Any]]:
    """Nothing, for a measurement that was not asked for."""
    return formats.read_rows(job.inputs.get(role, []), name)


def _embeddings(job: Job, role: str) -> dict[str, metrics.Embedding]:
    return {
        row["id"]: np.frombuffer(row["embedding"], np.float32) if row["embedding"] else None
        for row in _rows(job, role, "embeddings")
    }


def _contours(job: Job, role: str) -> dict[str, Contour]:
    contours = {}
    for row in _rows(job, role, "contours"):
        f0, cepstra = (np.frombuffer(row[name], np.float32) for name in ("f0", "cepstra"))
        contours[row["id"]] = Contour(f0, cepstra.reshape(len(f0), -1))
    return contours

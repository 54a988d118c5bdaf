"""Derive one shard's scores from its stored measurements. No audio is read."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from preftts.pipeline import formats
from preftts.pipeline.job import Job
from preftts.scoring import metrics
from preftts.scoring.activity import Activity
from preftts.scoring.guards import guard_values
from preftts.scoring.pitch import Contour
from preftts.scoring.profiles import Profile
from preftts.scoring.registry import COMPARISONS, GUARDS, RECORDED_GUARDS
from preftts.text.error_rates import Counting
from preftts.text.tags import Tags
from preftts.text.tokens import with_tags_of


def score(job: Job) -> None:
    ratings: dict[str, dict[str, float]] = defaultdict(dict)
    for row in _rows(job, "ratings", "ratings"):
        ratings[row["id"]][row["metric"]] = row["value"]
    rated = sorted({metric for clip in ratings.values() for metric in clip})
    known = (*COMPARISONS, *GUARDS, *rated)
    measured = [metric for metric in known if metric != "sim" or "embeddings" in job.inputs]
    formats.write_rows(job.out, "scores", _scores(job, measured, ratings), rated)


def _scores(
    job: Job, measured: list[str], ratings: dict[str, dict[str, float]]
) -> Iterator[dict[str, Any]]:
    counting = Counting(Tags(**job.params["tags"]), job.params["rule"])
    prompts = formats.read_prompts(job.inputs["prompts"])
    candidates = {c.id: c for c in formats.read_candidates(job.inputs["candidates"])}
    embeddings, voices = _embeddings(job, "embeddings"), _embeddings(job, "voices")
    contours, references = _contours(job, "contours"), _contours(job, "references")
    profiles = _profiles(job, "profiles")
    recordings, examples = (
        {name: Activity(profile) for name, profile in _profiles(job, role).items()}
        for role in ("reference_profiles", "voice_profiles")
    )
    tagged = {row["id"]: row["transcript"] for row in _rows(job, "tagged", "transcripts")}
    for row in _rows(job, "transcripts", "transcripts"):
        clip, prompt, transcript = row["id"], prompts[row["prompt_id"]], row["transcript"]
        if tagged:
            sides = (counting.tags.spoken(t, "recogniser") for t in (tagged[clip], transcript))
            transcript = with_tags_of(*sides)
        candidate = candidates.get(clip)  # recordings have none
        said, heard = counting.tokens(prompt.text, transcript, prompt.language)
        row |= {"said": said, "heard": heard}
        recording = recordings.get(prompt.id)
        if recording and recording.sound.any():
            guards = guard_values(recording, metrics.prompt_script(prompt, counting))
            row |= {RECORDED_GUARDS[name]: value for name, value in guards.items()}
        yield row | metrics.score(
            prompt,
            metrics.Analysis(
                transcript,
                embeddings.get(clip),
                contours.get(clip),
                ratings[clip],
                Activity(profiles[clip]),
            ),
            metrics.Analysis(
                embedding=voices.get(prompt.id),
                contour=references.get(prompt.id),
                activity=recording,
                voice_activity=examples.get(prompt.id),
            ),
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


def _profiles(job: Job, role: str) -> dict[str, Profile]:
    return {row["id"]: Profile.from_row(row) for row in _rows(job, role, "profiles")}


def _contours(job: Job, role: str) -> dict[str, Contour]:
    contours = {}
    for row in _rows(job, role, "contours"):
        f0, cepstra = (np.frombuffer(row[name], np.float32) for name in ("f0", "cepstra"))
        contours[row["id"]] = Contour(f0, cepstra.reshape(len(f0), -1))
    return contours

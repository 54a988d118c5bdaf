"""Scoring the audio files that a manifest names."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched
from typing import Any

from tqdm import tqdm

from preftts.common.errors import raise_problems
from preftts.data.audio.recordings import read_clip
from preftts.data.records import Utterance
from preftts.scoring.clip import Clip
from preftts.scoring.metrics.metric import CLIPS_IN_MEMORY
from preftts.scoring.options import ScoreOptions
from preftts.scoring.scorer import score_clips
from preftts.scoring.scorers import Audio, Scorers, Take


def reference_problems(row: Utterance, options: ScoreOptions) -> Iterator[str]:
    for path in dict.fromkeys((row.audio, row.voice_audio, row.reference_audio)):
        if path and not path.exists():
            yield f"{path} does not exist"
    for metric in options.metrics:
        if "embedding" in metric.needs and not row.voice_audio:
            yield f"{metric.name} needs prompt_audio or reference_audio"
        if "contour" in metric.needs and not row.reference_audio:
            yield f"{metric.name} needs reference_audio"


def file_problems(row: Utterance, options: ScoreOptions) -> list[str]:
    return [*reference_problems(row, options), *([] if row.audio else ["audio is missing"])]


def score_files(
    rows: Sequence[Utterance], clips: Sequence[Clip], options: ScoreOptions
) -> Iterator[tuple[Utterance, dict[str, Any]]]:
    """Each row with its new fields, in any order."""
    raise_problems(
        [f"{row.where}: {fault}" for row in rows for fault in file_problems(row, options)]
    )
    scorers = Scorers(options, is_all_heard=all("transcript" in c.measured for c in clips))
    # Rows that share a reference go together, so that it is measured once.
    pending = sorted(
        zip(rows, clips, strict=True), key=lambda p: str(p[0].reference_audio or p[0].voice_audio)
    )
    with tqdm(desc="scoring", total=len(rows), unit="clip", disable=None) as progress:
        for chunk in batched(pending, CLIPS_IN_MEMORY, strict=False):
            own = [row for row, _ in chunk]
            measured = scorers.measure([_take(*pair) for pair in chunk], _read(own))
            named = zip((row.where for row in own), measured, strict=True)
            yield from zip(own, score_clips(named, options.metrics), strict=True)
            progress.update(len(chunk))


def _take(row: Utterance, clip: Clip) -> Take:
    """Whatever an earlier scoring found broken is looked for again."""
    truncated = "truncated" if row.row.get("truncated") is True else None
    return Take(replace(clip, failure=truncated), row.audio, row.voice_audio, row.reference_audio)


def _read(rows: Sequence[Utterance]) -> Audio:
    named_at = {
        path: row.where
        for row in rows
        for path in (row.audio, row.voice_audio, row.reference_audio)
        if path
    }
    return {path: read_clip(path, where) for path, where in named_at.items()}

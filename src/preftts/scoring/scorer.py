"""Clips' scores, whether they come from a manifest's files, a shard in the store or a rollout."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import Any

from preftts.common.errors import InputError
from preftts.scoring.clip import Clip
from preftts.scoring.metrics.metric import Metric


def score_clips(
    clips: Iterable[tuple[str, Clip]], metrics: Sequence[Metric]
) -> Iterator[dict[str, Any]]:
    """The fields of each clip, which comes with where it stands."""
    for chunk in batched(clips, max((m.batch or 1 for m in metrics), default=1), strict=False):
        rows = [{"transcript": c.heard} if "transcript" in c.measured else {} for _, c in chunk]
        for metric in metrics:
            found = (
                fields
                for batch in batched(chunk, metric.batch or 1, strict=False)
                for fields in _fields(metric, batch)
            )
            rows = [{**row, **fields} for row, fields in zip(rows, found, strict=True)]
        for row, (_, clip) in zip(rows, chunk, strict=True):
            faults = {"faults": list(clip.inspection.faults)} if clip.inspection else {}
            yield {**row, **faults, "broken": clip.broken}


def _fields(metric: Metric, batch: Sequence[tuple[str, Clip]]) -> list[Any]:
    try:
        return metric.fields([clip for _, clip in batch])
    except InputError as error:
        others = f" and {len(batch) - 1} more in its batch" if len(batch) > 1 else ""
        raise InputError(f"{batch[0][0]}{others}: {error}") from error

"""A clip's scores, whether it comes from a manifest's file or from a shard in the store."""

from collections.abc import Iterable
from typing import Any

from preftts.common.errors import InputError
from preftts.scoring.clip import Clip
from preftts.scoring.metrics.metric import Metric


def score_clip(clip: Clip, metrics: Iterable[Metric], where: str) -> dict[str, Any]:
    fields: dict[str, Any] = {"transcript": clip.heard} if "transcript" in clip.measured else {}
    try:
        for metric in metrics:
            fields |= metric.fields(clip)
    except InputError as error:
        raise InputError(f"{where}: {error}") from error
    if clip.inspection:
        fields["faults"] = list(clip.inspection.faults)
    return fields | {"broken": clip.broken}

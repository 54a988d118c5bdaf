"""The scores that a transcript gives. Nothing here needs audio or a model."""

from collections.abc import Collection
from typing import Any

from preftts.data.records import Prompt
from preftts.text.error_rates import RATES, Counting, rate_of


def transcript_fields(
    prompt: Prompt, transcript: str, metrics: Collection[str], counting: Counting
) -> dict[str, Any]:
    if set(RATES).isdisjoint(metrics):
        return {}
    fields: dict[str, Any] = {"transcript": transcript}
    for name, errors in counting.errors(prompt.text, transcript, prompt.language, metrics).items():
        fields[name] = rate_of(name, errors)
        fields[f"{name}_edits"], fields[f"{name}_length"] = errors.edits, errors.length
    return fields

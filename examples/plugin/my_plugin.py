"""A scorer, a strategy and a model, registered in the pyproject.toml beside this file."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from preftts.data.audio import Waveform


class Headroom:
    """From 5 for a clip that never clips, down to 1 when 4% of its samples do."""

    metrics = ("headroom",)

    def __init__(self, source: str, device: str) -> None:
        self.ceiling = float(source or 0.99)

    def assess(self, waveform: Waveform) -> list[float]:
        clipped = float(np.mean(np.abs(waveform.samples) >= self.ceiling))
        return [max(1.0, 5 - 100 * clipped)]


def best_against_rest(
    costs: Mapping[str, Mapping[str, float]],
    eligible: Sequence[str],
    rejectable: Sequence[str],
    rule: object,
) -> list[tuple[str, str]]:
    """The best on the first metric against every candidate that is worse."""
    cost = next(iter(costs.values()))
    best = min(eligible, key=cost.__getitem__)
    return [(best, other) for other in rejectable if cost[other] > cost[best]]


def load_house_model(source: str, options: Mapping[str, Any], device: str) -> object:
    from preftts.models.causal import load

    prompt = {"template": "Say: {text}\n", "code_token": "<|s_{}|>", "end_token": "<|eot_id|>"}
    return load(source, {**prompt, **options}, device)

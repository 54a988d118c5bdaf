"""Scoring in bfloat16, which is up to twice as fast where the processor has it."""

from typing import Any

import torch

from preftts.models.layers import has_bfloat16


class SupportsBfloat16:
    """A scorer that gives its `model` inputs of the type that its weights have."""

    model: Any


def lower_precision(scorer: object, precision: str | None, device: str) -> None:
    if precision == "bfloat16" and isinstance(scorer, SupportsBfloat16) and has_bfloat16(device):
        scorer.model.to(torch.bfloat16)

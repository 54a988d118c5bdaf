"""From logits to one token per row."""

import numpy as np
import torch
from torch import Tensor

from preftts.sampling.settings import Sampling


def top_k(logits: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Each row's `k` highest logits, highest first, and their classes."""
    if not logits.is_cpu:
        return logits.topk(k)
    # NumPy selects with vector instructions, which torch's CPU kernel does not.
    kept = torch.from_numpy(np.argpartition(logits.float().numpy(), -k, axis=1)[:, -k:])
    values, order = logits.gather(1, kept).sort(descending=True)
    return values, kept.gather(1, order)


def choose(logits: Tensor, uniforms: Tensor, settings: Sampling) -> Tensor:
    """Apply temperature, top-k and top-p as transformers does, then draw.

    Logits are [rows, classes]. Each row brings its own number in [0, 1), so its token does not
    depend on the rest of the batch.
    """
    if settings.temperature == 0:
        return logits.argmax(1)
    ranked = None
    if settings.top_k or settings.top_p < 1:
        classes = logits.shape[1]
        logits, ranked = top_k(logits, min(settings.top_k or classes, classes))
    mass = (logits.float() / settings.temperature).softmax(1).cumsum(1)
    # The nucleus ends with the token that reaches top_p.
    last = torch.searchsorted(mass, settings.top_p * mass[:, -1:])
    drawn = torch.searchsorted(mass, uniforms[:, None] * mass.gather(1, last), right=True)
    drawn = drawn.minimum(last)
    return (drawn if ranked is None else ranked.gather(1, drawn))[:, 0]

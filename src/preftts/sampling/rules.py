"""From logits to one token per row."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from preftts.sampling.settings import Sampling


def top_k(logits: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Each row's `k` highest logits, highest first, and their classes."""
    if not logits.is_cpu:
        return logits.topk(k)
    # NumPy finds the k-th value with vector instructions, which torch's CPU kernel does not.
    rows = logits.float().numpy()
    places = np.flatnonzero(rows >= np.partition(rows, -k, axis=1)[:, -k, None])
    if len(places) != k * len(rows):  # tied at the k-th
        return logits.topk(k)
    kept = torch.from_numpy(places.reshape(-1, k) % rows.shape[1])
    values, order = logits.gather(1, kept).sort(descending=True)
    return values, kept.gather(1, order)


def choose(logits: Tensor, uniforms: Tensor, settings: Sampling) -> Tensor:
    """Apply temperature, top-k and top-p, then draw.

    Logits are [rows, classes]. Each row brings its own number in [0, 1), so its token does not
    depend on the rest of the batch.
    """
    if settings.temperature == 0:
        return logits.argmax(1)
    kept, ranked = logits, None
    if settings.top_k or settings.top_p < 1:
        classes = logits.shape[1]
        kept, ranked = top_k(logits, min(settings.top_k or classes, classes))
    kept = kept.float() / settings.temperature
    mass = kept.softmax(1).cumsum(1)
    nucleus = settings.top_p * mass[:, -1:]
    if settings.repetition_window and ranked is not None:
        # transformers measures top_p within the top k; CosyVoice's rule, within all classes.
        everything = (logits.float() / settings.temperature).logsumexp(1, keepdim=True)
        nucleus = (nucleus * (everything - kept.logsumexp(1, keepdim=True)).exp()).minimum(
            mass[:, -1:]
        )
    # The nucleus ends with the token that reaches top_p.
    last = torch.searchsorted(mass, nucleus)
    drawn = torch.searchsorted(mass, uniforms[:, None] * mass.gather(1, last), right=True)
    drawn = drawn.minimum(last)
    return (drawn if ranked is None else ranked.gather(1, drawn))[:, 0]


def redraw_repeats(
    drawn: Tensor, recent: Tensor, logits: Tensor, uniforms: Tensor, settings: Sampling
) -> Tensor:
    """Repetition Aware Sampling: ban a token that `recent` holds too often, and draw from all."""
    limit = math.ceil(round(settings.repetition_window * settings.repetition_share, 9))
    rows = ((recent == drawn[:, None]).sum(1) >= limit).nonzero()[:, 0]
    others = logits[rows].scatter(1, drawn[rows, None], -math.inf)
    unrestricted = replace(settings, top_k=0, top_p=1.0)
    return drawn.index_put((rows,), choose(others, uniforms[rows], unrestricted))

"""Ways to train and sample a large model in less memory."""

from collections.abc import Iterator, Sequence

import torch
from transformers.modeling_layers import GradientCheckpointingLayer

from preftts.models.protocols import SpeechLM


def within_budget(lengths: Sequence[int], tokens: int | None) -> Iterator[slice]:
    """Runs of items that, padded to their longest, hold at most `tokens`; or else one item."""
    start = longest = 0
    for index, length in enumerate(lengths):
        if tokens and index > start and max(longest, length) * (index - start + 1) > tokens:
            yield slice(start, index)
            start, longest = index, 0
        longest = max(longest, length)
    yield slice(start, len(lengths))


def recompute_activations(model: SpeechLM) -> None:
    """Gradient checkpointing, which leaves dropout as it is."""
    model.backbone.activation_checkpointing_enable({"use_reentrant": False})
    for layer in model.backbone.modules():
        if isinstance(layer, GradientCheckpointingLayer):
            layer.training = True  # the layer's own flag, not that of its parts


def cast_weights(model: SpeechLM, precision: str) -> None:
    """For sampling. Buffers keep their precision, or rotary positions would drift."""
    for parameter in model.module.parameters():
        parameter.data = parameter.data.to(getattr(torch, precision))

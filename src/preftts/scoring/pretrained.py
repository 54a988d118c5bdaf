"""Loading of scorers from transformers."""

from typing import Any

from transformers import AutoProcessor

from preftts.common.weights import from_pretrained, part_from_pretrained
from preftts.models.layers import freeze_layers


def load_pretrained(
    model_class: Any, source: str, device: str, processor_class: Any = AutoProcessor
) -> tuple[Any, Any]:
    """The model and processor of a hub name or a folder."""
    model = from_pretrained(model_class, source)
    freeze_layers(model)
    return model.to(device), part_from_pretrained(processor_class, source)

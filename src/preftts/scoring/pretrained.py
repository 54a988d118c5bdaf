"""Loading of transformers recognisers, with missing weights as an error."""

from typing import Any

import torch
from transformers import AutoProcessor

from preftts.errors import InputError
from preftts.models.linear import freeze_linears

TRAINING_ONLY_WEIGHT = "masked_spec_embed"


def load_pretrained(model_class: Any, source: str, device: str) -> tuple[Any, Any]:
    """The model and processor of a hub name or a folder."""
    try:
        model, report = model_class.from_pretrained(
            source, dtype=torch.float32, output_loading_info=True
        )
        processor = AutoProcessor.from_pretrained(source)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the recogniser {source}: {error}") from error
    missing = sorted(key for key in report["missing_keys"] if TRAINING_ONLY_WEIGHT not in key)
    if missing:
        raise InputError(
            f"{source} lacks {len(missing)} of a {type(model).__name__}'s weights, "
            f"such as {missing[0]}"
        )
    freeze_linears(model)
    return model.to(device), processor

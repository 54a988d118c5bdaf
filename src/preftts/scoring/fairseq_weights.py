"""wav2vec 2.0 and WavLM checkpoints in fairseq's layout, as transformers models."""

import re
from collections.abc import Mapping
from typing import Any

from torch import Tensor
from transformers.initialization import no_init_weights

from preftts.common.errors import InputError
from preftts.common.weights import load_weights
from preftts.models.layers import freeze_layers

HEAD_SIZE = 64
RENAMES = {
    r"(conv_layers\.\d)\.0\.": r"\1.conv.",
    r"(conv_layers\.\d)\.2\.(1\.)?": r"\1.layer_norm.",
    r"^layer_norm\.": "feature_projection.layer_norm.",
    r"^post_extract_proj\.": "feature_projection.projection.",
    r"pos_conv\.0\.weight_g": "pos_conv_embed.conv.parametrizations.weight.original0",
    r"pos_conv\.0\.weight_v": "pos_conv_embed.conv.parametrizations.weight.original1",
    r"pos_conv\.0\.": "pos_conv_embed.conv.",
    r"self_attn_layer_norm": "layer_norm",
    r"self_attn\.": "attention.",
    r"fc1": "feed_forward.intermediate_dense",
    r"fc2": "feed_forward.output_dense",
    r"grep_linear": "gru_rel_pos_linear",
    r"grep_a": "gru_rel_pos_const",
    r"relative_attention_bias": "rel_attn_embed",
}


def under(prefix: str, state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): t for name, t in state.items() if name.startswith(prefix)}


def load_encoder(
    model_class: Any, state: Mapping[str, Tensor], source: object, **config: Any
) -> Any:
    """The width and depth are read from the weights; `config` gives what they cannot tell."""
    if not {"post_extract_proj.weight", "encoder.layers.0.fc1.weight"} <= state.keys():
        raise InputError(f"{source} lacks the weights of a {model_class.__name__}")
    width, channels = state["post_extract_proj.weight"].shape
    layers = {int(name.split(".")[2]) for name in state if name.startswith("encoder.layers.")}
    settings = model_class.config_class(
        hidden_size=width,
        num_attention_heads=width // HEAD_SIZE,
        num_hidden_layers=max(layers) + 1,
        intermediate_size=len(state["encoder.layers.0.fc1.weight"]),
        conv_dim=[channels] * 7,
        conv_bias="feature_extractor.conv_layers.0.0.bias" in state,
        mask_time_prob=0.0,  # so that the model has no weight for masking
        **config,
    )
    with no_init_weights():
        model = model_class(settings)
    load_weights(model, {_renamed(name): tensor for name, tensor in state.items()}, source)
    freeze_layers(model)
    return model.eval()


def _renamed(name: str) -> str:
    for pattern, replacement in RENAMES.items():
        name = re.sub(pattern, replacement, name)
    return name

"""A batch as one row of tokens: no padding, and a prompt once for all that continue it.

Attention alone needs the sequences apart, so it unpacks its inputs and packs its output again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from preftts.models.layers import to_usual_rows

if TYPE_CHECKING:
    from preftts.models.protocols import SpeechLM
ATTENTION = "preftts_packed"


@dataclass(frozen=True)
class Packing:
    rows: Tensor  # [sequences, longest]: each one's tokens, padded on the right
    places: Tensor  # [tokens]: where each token first stands in `rows`, flattened


def continued_states(
    model: SpeechLM, prompts: Sequence[Tensor], continuations: Sequence[Tensor]
) -> Tensor:
    """For each sequence in turn, the states of its prompt's last id and of its continuation.

    A continuation is input ids, or for a model with `depth` its codes: [frames, codebooks].
    """
    pieces: list[Tensor] = []
    known: dict[bytes, Tensor] = {}
    rows, count = [], 0

    def add(ids: Tensor) -> Tensor:
        nonlocal count
        pieces.append(ids)
        count += len(ids)
        return torch.arange(count - len(ids), count)

    for prompt, continuation in zip(prompts, continuations, strict=True):
        if (key := prompt.numpy().tobytes()) not in known:
            known[key] = add(prompt)
        rows.append(torch.cat([known[key], add(continuation)]))
    wanted = torch.cat([row[len(prompt) - 1 :] for row, prompt in zip(rows, prompts, strict=True)])
    padded = pad_sequence(rows, batch_first=True)  # causal attention never looks to the right
    flat = padded.flatten()
    places = flat.new_empty(count).scatter_reduce_(
        0, flat, torch.arange(len(flat)), "amin", include_self=False
    )
    backbone, device = model.backbone, model.backbone.device
    backbone.config._attn_implementation = ATTENTION
    places = to_usual_rows(places.to(device))
    states: Tensor = backbone(
        inputs_embeds=to_usual_rows(_embedded(model, pieces))[None],
        position_ids=(places % padded.shape[1])[None],
        attention_mask=torch.empty(0, 0, 0, 0),  # or transformers would build one of tokens squared
        use_cache=False,
        packing=Packing(padded.to(device), places),
    ).last_hidden_state
    return states[0].index_select(0, wanted.to(device))


def _embedded(model: SpeechLM, pieces: Sequence[Tensor]) -> Tensor:
    device = model.backbone.device
    if not model.depth:
        return model.embed(torch.cat(list(pieces)).to(device))
    ids, frames = (torch.cat([p for p in pieces if p.ndim == n]).to(device) for n in (1, 2))
    is_frame = torch.cat([torch.full((len(piece),), piece.ndim == 2) for piece in pieces])
    embedded = torch.cat([model.embed(ids), model.depth.embed_frames(to_usual_rows(frames))])
    return embedded[is_frame.argsort(stable=True).argsort().to(device)]


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    packing: Packing | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    """The usual attention unless it is given a packing, so the model still serves other callers."""
    if packing is None:
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)

    def unpacked(heads: Tensor) -> Tensor:
        tokens = heads[0].transpose(0, 1).index_select(0, packing.rows.flatten())
        return torch.unflatten(tokens, 0, packing.rows.shape).transpose(1, 2)

    query, key, value = map(unpacked, (query, key, value))
    if query.is_cpu:  # its backward pass takes three times as long in bfloat16
        query, key, value = query.float(), key.float(), value.float()
    with torch.autocast("cpu", enabled=False):
        output, _ = sdpa_attention_forward(module, query, key, value, None, **options)
    return output.flatten(0, 1).index_select(0, packing.places)[None], None


AttentionInterface.register(ATTENTION, _attend)
AttentionMaskInterface.register(ATTENTION, sdpa_mask)

"""One-token decoding for Llama and Qwen2 layers, with fused projections and a fixed cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from preftts.common.errors import InputError
from preftts.models.layers import FrozenLinear
from preftts.models.protocols import SpeechLM

SUPPORTED_TYPES = ("llama", "qwen2")


def _adapted_weight(linear: Any) -> Tensor:
    """With any LoRA adapter that is still being trained."""
    deltas = map(linear.get_delta_weight, linear.lora_A) if hasattr(linear, "lora_A") else ()
    weight: Tensor = sum(deltas, start=linear.weight)
    return weight


def _fused(linears: Sequence[nn.Linear], gain: Tensor | None = None) -> FrozenLinear:
    """Several linear layers as one, with the gain of the norm before them folded in."""
    weight = torch.cat(list(map(_adapted_weight, linears)))
    has_bias = linears[0].bias is not None
    bias = torch.cat([linear.bias for linear in linears]) if has_bias else None
    return FrozenLinear(weight if gain is None else weight.mul_(gain), bias)


class _Layer:
    def __init__(self, layer: Any) -> None:
        attention, mlp = layer.self_attn, layer.mlp
        self.qkv = _fused(
            [attention.q_proj, attention.k_proj, attention.v_proj], layer.input_layernorm.weight
        )
        self.output = _fused([attention.o_proj])
        self.gate_up = _fused([mlp.gate_proj, mlp.up_proj], layer.post_attention_layernorm.weight)
        self.down = _fused([mlp.down_proj])


@dataclass
class Cache:
    """Keys and values of a batch. Prompts are padded on the left, so all rows write in step."""

    states: Tensor  # [layers, 2, rows, key heads, capacity, head size]
    positions: Tensor  # [rows]: each row's next position, padding not counted
    length: int
    padded: bool
    # For frames of several codebooks: the next code's place in its frame, and [rows, 2, width]
    # with the backbone's state and the sum of the frame's embeddings so far.
    place: int = 0
    frame: Tensor | None = None

    def remove(self, finished: Tensor) -> Tensor:
        """Drop rows by moving the last live rows into their places; return the rows kept."""
        live = int((~finished).sum())
        holes = finished[:live].nonzero()[:, 0]
        movers = (~finished[live:]).nonzero()[:, 0] + live
        used = self.states[..., : self.length, :]
        used[:, :, holes] = used[:, :, movers]
        kept = torch.arange(live, device=finished.device)
        kept[holes] = movers
        self.states, self.positions = self.states[:, :, :live], self.positions[kept]
        if self.frame is not None:
            self.frame = self.frame[kept]
        return kept


class Decoder:
    """A snapshot of a model's weights. Use it under `torch.inference_mode`."""

    def __init__(self, model: SpeechLM) -> None:
        backbone: Any = model.backbone
        config = backbone.config
        if (
            config.model_type not in SUPPORTED_TYPES
            or config.hidden_act != "silu"
            or getattr(config, "use_sliding_window", False)
        ):
            raise InputError("the sampler needs Llama or Qwen2 layers, SiLU and full attention")
        self.model = model
        self.backbone = backbone
        self.layers = [_Layer(layer) for layer in backbone.layers]
        self.heads: int = config.num_attention_heads
        self.key_heads: int = config.num_key_value_heads
        self.head_size: int = backbone.layers[0].self_attn.head_dim
        self.epsilon: float = config.rms_norm_eps
        self.device = backbone.device

    @cached_property
    def head(self) -> FrozenLinear:
        return FrozenLinear(*self.model.head())

    def prefill(
        self, prompts: Sequence[list[int]], copies: int, max_tokens: int
    ) -> tuple[Tensor, Cache]:
        """Run each prompt once and give it `copies` rows: their first logits and their cache."""
        rows = [torch.tensor(prompt) for prompt in prompts]
        ids = pad_sequence(rows, batch_first=True, padding_side="left").to(self.device)
        lengths = torch.tensor([len(prompt) for prompt in prompts], device=self.device)
        longest = ids.shape[1]
        positions = torch.arange(longest, device=self.device) - (longest - lengths[:, None])
        output = self.backbone(
            inputs_embeds=self.model.embed(ids),
            attention_mask=positions >= 0,
            position_ids=positions.clamp(min=0),
            use_cache=True,
        )
        steps = max_tokens // (self.model.depth.codebooks if self.model.depth else 1)
        states = output.last_hidden_state.new_empty(
            len(self.layers), 2, len(prompts), copies, self.key_heads, longest + steps,
            self.head_size,
        )  # fmt: skip
        for index, layer in enumerate(output.cache.layers):
            states[index, 0, ..., :longest, :] = layer.keys[:, None]
            states[index, 1, ..., :longest, :] = layer.values[:, None]
        padded = min(map(len, prompts)) < longest
        cache = Cache(states.flatten(2, 3), lengths.repeat_interleave(copies), longest, padded)
        last = output.last_hidden_state[:, -1].repeat_interleave(copies, dim=0)
        return self._logits(last, cache), cache

    def step(self, codes: Tensor, cache: Cache) -> Tensor:
        """Append one code to every row and return the next logits [rows, classes]."""
        if not (depth := self.model.depth):
            return self._advance(self.model.embed(self.model.code_ids(codes)), cache)
        assert cache.frame is not None
        states, earlier = cache.frame.unbind(1)
        earlier += depth.embed(codes, cache.place)
        cache.place = (cache.place + 1) % depth.codebooks
        if cache.place:
            return depth.logits(states, earlier, cache.place)
        return self._advance(depth.as_input(earlier), cache)

    def _logits(self, states: Tensor, cache: Cache) -> Tensor:
        if not (depth := self.model.depth):
            return self.head(states)
        cache.frame = torch.stack([states, torch.zeros_like(states)], 1)
        return depth.logits(states, cache.frame[:, 1], 0)

    def _advance(self, hidden: Tensor, cache: Cache) -> Tensor:
        rows, heads, key_heads, size = len(hidden), self.heads, self.key_heads, self.head_size
        cos, sin = self.backbone.rotary_emb(hidden, cache.positions[:, None])
        sin[..., : size // 2].neg_()  # turns rotate_half into a roll
        slot, length = cache.length, cache.length + 1
        mask = None
        if cache.padded:
            visible = torch.arange(length, device=self.device) >= slot - cache.positions[:, None]
            mask = visible.to(hidden.dtype).log()[:, None, None]
        for layer, (keys, values) in zip(self.layers, cache.states, strict=True):
            qkv = layer.qkv(self._normalise(hidden)).view(rows, -1, size)
            qk = qkv[:, : heads + key_heads]
            qk = (qk * cos).addcmul_(qk.roll(size // 2, -1), sin)
            keys[:, :, slot] = qk[:, heads:]
            values[:, :, slot] = qkv[:, heads + key_heads :]
            # Query heads that share a key head pose as its positions, so no key is copied.
            queries = qk[:, :heads].view(rows, key_heads, -1, size)
            attended = functional.scaled_dot_product_attention(
                queries, keys[:, :, :length], values[:, :, :length], mask
            )
            hidden += layer.output(attended.reshape(rows, -1))
            gate, up = layer.gate_up(self._normalise(hidden)).chunk(2, dim=1)
            hidden += layer.down(functional.silu(gate).mul_(up))
        cache.length = length
        cache.positions += 1
        return self._logits(self.backbone.norm(hidden), cache)

    def _normalise(self, hidden: Tensor) -> Tensor:
        return functional.rms_norm(hidden, hidden.shape[-1:], eps=self.epsilon)

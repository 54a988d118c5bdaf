"""Candidates for many prompts."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from preftts.common.hashing import seed_for
from preftts.data.codes import frames_of
from preftts.data.records import Candidate, Prompt
from preftts.models.protocols import SpeechLM
from preftts.sampling.decoder import Decoder
from preftts.sampling.rules import choose, redraw_repeats
from preftts.sampling.settings import Sampling


@torch.inference_mode()
def sample(
    model: SpeechLM, prompts: Sequence[Prompt], settings: Sampling, seed: int, batch_size: int = 256
) -> list[Candidate]:
    """`settings.candidates` candidates for each prompt, in the prompts' order.

    A candidate's random numbers depend only on `seed`, its prompt's id and its number.
    """
    decoder = Decoder(model)
    copies, codebooks = settings.candidates, model.depth.codebooks if model.depth else 1
    ids = {prompt.id: model.prompt_ids(prompt) for prompt in prompts}
    limits = {prompt.id: _limits(model, prompt, settings) for prompt in prompts}
    by_length = sorted(ids, key=lambda prompt_id: len(ids[prompt_id]))
    prompts_per_batch = max(1, batch_size // copies)
    codes: dict[tuple[str, int], list[int]] = {}
    starts = range(0, len(by_length), prompts_per_batch)
    for start in tqdm(starts, "sampling", unit="batch", disable=len(starts) < 2):
        batch = by_length[start : start + prompts_per_batch]
        rows = [(prompt_id, number) for prompt_id in batch for number in range(copies)]
        streams = [np.random.default_rng(seed_for(seed, *row)) for row in rows]
        uniforms = np.stack([rng.random((2, settings.max_tokens), np.float32) for rng in streams])
        bounds = torch.tensor([limits[prompt_id] for prompt_id, _ in rows])
        decoded = _decode(
            decoder, [ids[i] for i in batch], torch.from_numpy(uniforms), bounds, settings
        )
        codes.update(zip(rows, decoded, strict=True))
    return [
        Candidate(
            f"{prompt.id}#{number}",
            prompt.id,
            frames_of(drawn, codebooks),
            len(drawn) == limits[prompt.id][1],
        )
        for prompt in prompts
        for number in range(copies)
        for drawn in [codes[prompt.id, number]]
    ]


def _limits(model: SpeechLM, prompt: Prompt, settings: Sampling) -> tuple[int, int]:
    fewest, most = model.length_limits(prompt)
    return fewest, min(most, settings.max_tokens)


def _decode(
    decoder: Decoder,
    prompts: Sequence[list[int]],
    uniforms: Tensor,
    limits: Tensor,
    settings: Sampling,
) -> list[list[int]]:
    """Decode until each row ends or reaches its limit. `limits` is [rows, 2]: fewest and most.

    `uniforms` is [rows, 2, max_tokens]: a number for each draw, and one for drawing again.
    """
    end = decoder.model.code_count
    unfinished_until, steps = limits.amax(0).tolist()
    fewest, most = limits.to(decoder.device).T
    uniforms = uniforms.to(decoder.device)
    tokens = torch.full((len(uniforms), steps), end, device=decoder.device)
    live = torch.arange(len(tokens), device=decoder.device)
    logits, cache = decoder.prefill(prompts, settings.candidates, steps)
    for step in range(steps):
        if step < unfinished_until:
            logits[:, end:].masked_fill_(step < fewest[live, None], -torch.inf)
        drawn = choose(logits, uniforms[live, 0, step], settings)
        if window := settings.repetition_window:
            recent = tokens[live, max(0, step - window) : step]
            drawn = redraw_repeats(drawn, recent, logits, uniforms[live, 1, step], settings)
        tokens[live, step] = drawn
        finished = (drawn >= end) | (most[live] == step + 1)
        finished_count = int(finished.sum())
        if finished_count == len(live):
            break
        if finished_count:
            kept = cache.remove(finished)
            live, drawn = live[kept], drawn[kept]
        logits = decoder.step(drawn, cache)
    lengths = (tokens < end).sum(1).tolist()
    return [row[:length] for row, length in zip(tokens.tolist(), lengths, strict=True)]

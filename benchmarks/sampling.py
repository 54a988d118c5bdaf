"""Our sampler beside batched `transformers.generate`, by tokens a second."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import torch
from large_model import LargeModel, prompts_lasting
from race import OURS, Result, race, require, result
from torch.nn.utils.rnn import pad_sequence

from preftts.data.records import Prompt
from preftts.from_scratch.llama import LlamaSpeechLM
from preftts.sampling.sampler import sample
from preftts.sampling.settings import Sampling


def sample_small() -> Result:
    from subjects import demo, demo_model, demo_prompts  # the rest runs without the workflow

    model = demo_model()
    return _compare(model, demo_prompts(model, 100), demo().config.candidates, (50, 100, 250), 2)


def sample_large() -> Result:
    settings = Sampling(candidates=8, top_k=30, top_p=0.9)
    return _compare(LargeModel(), prompts_lasting([1.5, 3, 4, 7]), settings, (16, 32), 1)


def _compare(
    model: LlamaSpeechLM,
    prompts: list[Prompt],
    settings: Sampling,
    peer_batches: Sequence[int],
    repeats: int,
) -> Result:
    prompts.sort(key=lambda prompt: len(model.prompt_ids(prompt)))
    greedy, some = replace(settings, candidates=1, temperature=0), prompts[: len(prompts) // 2]
    require(
        sample_codes(model, some, greedy) == generate_codes(model, some, greedy, len(some)),
        "greedy codes",
    )
    contenders = {OURS: partial(sample_codes, model, prompts, settings)} | {
        f"generate_batch_{size}": partial(generate_codes, model, prompts, settings, size)
        for size in peer_batches
    }
    return result(race(contenders, repeats), work=lambda codes: sum(map(len, codes)))


def sample_codes(
    model: LlamaSpeechLM, prompts: Sequence[Prompt], settings: Sampling
) -> list[list[int]]:
    return [candidate.stream for candidate in sample(model, prompts, settings, seed=0)]


@torch.inference_mode()
def generate_codes(
    model: LlamaSpeechLM, prompts: Sequence[Prompt], settings: Sampling, batch_size: int
) -> list[list[int]]:
    """The peer, given the same help: prompts sorted by length, and text tokens ruled out."""
    end, copies = model.end_class, settings.candidates
    options = {"do_sample": False}
    if settings.temperature:
        options = {name: getattr(settings, name) for name in ("temperature", "top_k", "top_p")}
        options |= {"do_sample": True, "num_return_sequences": copies}
    codes = []
    for start in range(0, len(prompts), batch_size // copies):
        batch = prompts[start : start + batch_size // copies]
        ids = pad_sequence([torch.tensor(model.prompt_ids(p)) for p in batch], True, end, "left")
        limits = torch.tensor([model.length_limits(p) for p in batch]).repeat_interleave(copies, 0)
        ids, limits = ids.to(model.backbone.device), limits.to(model.backbone.device)
        output = model.module.generate(
            ids,
            attention_mask=ids != end,
            max_new_tokens=min(settings.max_tokens, int(limits.max())),
            pad_token_id=end,
            logits_processor=[partial(_speech_only, end, limits, ids.shape[1])],
            **options,
        )
        codes += [row[row < end].tolist() for row in output[:, ids.shape[1] :]]
    return codes


def _speech_only(
    end: int, limits: torch.Tensor, start: int, ids: torch.Tensor, logits: torch.Tensor
) -> torch.Tensor:
    """Cutting the text tokens off, not masking them, spares the peer a sort of all of them."""
    logits, step = logits[:, : end + 1], ids.shape[1] - start
    logits[:, end:].masked_fill_(step < limits[:, :1], -torch.inf)
    logits[:, :end].masked_fill_(step >= limits[:, 1:], -torch.inf)
    return logits

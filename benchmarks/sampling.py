"""Time our sampler beside batched `transformers.generate` on the same weights and prompts.

Usage: benchmarks/sampling.py [CHECKPOINT]. The default is the experiment's SFT model.
"""

import json
import platform
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch
from torch.nn.utils.rnn import pad_sequence

from preftts.data.records import Prompt
from preftts.demo.sentences import sentences
from preftts.models.llama import LlamaSpeechLM
from preftts.pipeline.plan import make_plan
from preftts.pipeline.stages.runs import checkpoint_folder
from preftts.sampling.sampler import sample
from preftts.sampling.settings import Sampling

PROMPTS = 100
REPEATS = 2
PEER_BATCH_SIZES = (50, 100, 250)


def generate(
    model: LlamaSpeechLM, prompts: Sequence[Prompt], settings: Sampling, batch_size: int
) -> list[list[int]]:
    """The peer, given the same help: prompts sorted by length, and text tokens suppressed."""
    end = model.end_class
    options = {"do_sample": False}
    if settings.temperature:
        options = {
            "do_sample": True,
            "temperature": settings.temperature,
            "top_k": settings.top_k,
            "top_p": settings.top_p,
            "num_return_sequences": settings.candidates,
        }
    rows = [torch.tensor(model.prompt_ids(prompt)) for prompt in prompts]
    per_batch, codes = batch_size // settings.candidates, []
    for start in range(0, len(rows), per_batch):
        ids = pad_sequence(rows[start : start + per_batch], True, end, "left")
        with torch.inference_mode():
            output = model.module.generate(
                ids,
                attention_mask=ids != end,
                max_new_tokens=settings.max_tokens,
                pad_token_id=end,
                suppress_tokens=list(range(end + 1, model.module.config.vocab_size)),
                **options,
            )
        codes += [row[row < end].tolist() for row in output[:, ids.shape[1] :]]
    return codes


def ours(model: LlamaSpeechLM, prompts: Sequence[Prompt], settings: Sampling) -> list[list[int]]:
    return [candidate.codes for candidate in sample(model, prompts, settings, seed=0)]


def tokens_per_second(run: Callable[[], list[list[int]]]) -> float:
    started = time.perf_counter()
    tokens = sum(map(len, run()))
    return tokens / (time.perf_counter() - started)


def main() -> None:
    plan = make_plan()
    sft = next(name for name, node in plan.nodes.items() if node.stage == "sft")
    folder = checkpoint_folder(plan.store.folder(sft), plan.config.model.sft.schedule.steps)
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else folder
    if not folder.exists():
        sys.exit(f"{folder} does not exist: run `make demo` first")
    torch.set_num_threads(1)  # as in a workflow job
    model, settings = LlamaSpeechLM.load(folder), plan.config.candidates
    speakers = model.module.config.speakers
    prompts = [
        Prompt(str(number), text, speakers[number % len(speakers)])
        for number, text in enumerate(sentences("dev", PROMPTS))
    ]
    prompts.sort(key=lambda prompt: len(model.prompt_ids(prompt)))

    greedy = Sampling(temperature=0, max_tokens=settings.max_tokens)
    if ours(model, prompts, greedy) != generate(model, prompts, greedy, PROMPTS):
        sys.exit("greedy outputs differ")

    runs = {"preftts": partial(ours, model, prompts, settings)} | {
        f"generate_batch_{size}": partial(generate, model, prompts, settings, size)
        for size in PEER_BATCH_SIZES
    }
    rounds = [{name: tokens_per_second(run) for name, run in runs.items()} for _ in range(REPEATS)]
    best = {name: round(max(speeds[name] for speeds in rounds)) for name in runs}
    peer = max(speed for name, speed in best.items() if name != "preftts")
    result = {
        "ratio": round(best["preftts"] / peer, 2),
        "tokens_per_second": best,
        "hardware": f"one {platform.machine()} core, {torch.backends.cpu.get_cpu_capability()}",
    }
    text = json.dumps({"sample_small": result}, indent=2) + "\n"
    (plan.store.results / "benchmarks.json").write_text(text)
    print(text)


if __name__ == "__main__":
    main()

"""The sampler and the trainer beside their peers on one GPU, by the wall clock.

Usage: gpu.py OUT.json. It needs no network and no workflow.
"""

import gc
import json
import os
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import training
from large_model import LargeModel, prompts_lasting
from race import OURS, Lap, Result, require, result
from sampling import generate_codes, sample_codes

from preftts.sampling.settings import Sampling
from preftts.training.loop import Run
from preftts.training.memory import cast_weights
from preftts.training.settings import Precision, Schedule

SECONDS = np.linspace(2, 8, 64).tolist()


def race(contenders: Mapping[str, Callable[[], Any]]) -> dict[str, Lap]:
    """The quicker of two laps, since the first also loads kernels. Memory is the GPU's."""
    return {
        name: min(_lap(work), _lap(work), key=lambda lap: lap.seconds)
        for name, work in contenders.items()
    }


def _lap(work: Callable[[], Any]) -> Lap:
    gc.collect()
    torch.cuda.reset_peak_memory_stats()
    started = time.perf_counter()
    output = work()
    torch.cuda.synchronize()
    return Lap(time.perf_counter() - started, torch.cuda.max_memory_allocated() >> 20, output)


def time_sampling(model: LargeModel, precision: Precision) -> Result:
    cast_weights(model, precision)
    prompts, settings = prompts_lasting(SECONDS), Sampling(candidates=8, top_k=30, top_p=0.9)
    if precision == "float32":  # in bfloat16, rounding decides between near ties
        greedy, some = replace(settings, candidates=1, temperature=0), prompts[:8]
        agreed = sample_codes(model, some, greedy) == generate_codes(model, some, greedy, 8)
        require(agreed, "greedy codes")
    peers = {
        f"generate_batch_{size}": partial(generate_codes, model, prompts, settings, size)
        for size in (256, 512)
    }
    laps = race({OURS: partial(sample_codes, model, prompts, settings)} | peers)
    codes = sum(map(len, laps[OURS].output))
    return result(laps) | {"codes_a_second": round(codes / laps[OURS].seconds)}


def time_training(model: LargeModel, precision: Precision) -> Result:
    schedule = Schedule(steps=24, learning_rate=1e-6, batch_size=8)
    run = Run(device="cuda", precision=precision)
    task = training.Task(model, training.random_pool(model, SECONDS), schedule, run, arm_count=1)
    laps = race(training.contenders(task))
    training.check_agreement(task, laps, 1e-4 if precision == "float32" else 1e-2)
    steps = {name: round(lap.output.stepping / schedule.steps, 3) for name, lap in laps.items()}
    return result(laps) | {"seconds_a_step": steps}


def main(out: Path) -> None:
    os.environ["TQDM_DISABLE"] = "1"
    figures: Result = {"hardware": torch.cuda.get_device_name(), "torch": torch.__version__}
    (model := LargeModel()).module.to("cuda")
    for name, timed in (("train", time_training), ("sample", time_sampling)):
        for precision in ("float32", "bfloat16"):  # last, the one that rounds the weights
            figures[f"{name}_{precision}"] = timed(model, precision)
            out.write_text(json.dumps(figures, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

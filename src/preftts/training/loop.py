"""The one training loop. A step depends on its seed and number alone, so resuming is exact."""

import pickle
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate.utils import gather_object
from torch import Tensor, nn
from tqdm import tqdm

from preftts.common.errors import InputError
from preftts.common.files import flush
from preftts.common.hashing import seed_for
from preftts.training.memory import within_budget
from preftts.training.optimisers import optimisers_for
from preftts.training.processes import add_up
from preftts.training.settings import Precision, Schedule

MAX_GRADIENT_NORM = 1.0

History = list[dict[str, float]]
# Takes the examples' indices; gives `loss` and other scalars to log, in parts that add up.
BatchLoss = Callable[[list[int]], Iterable[dict[str, Tensor]]]


@dataclass(frozen=True)
class Run:
    """What a training run needs besides its data and schedule."""

    seed: int = 0
    device: str = "cpu"
    resume_file: Path | None = None
    resume_seconds: float = 60.0
    precision: Precision = "float32"
    batch_tokens: int | None = None  # a batch with more is taken in parts
    gradient_checkpointing: bool = False
    process: int = 0
    processes: int = 1
    log: Callable[[dict[str, float]], None] = lambda row: None  # takes each row of the history

    def parts(self, lengths: Sequence[int]) -> Iterator[slice]:
        """This process's share of a batch, in parts that fit the budget."""
        if len(lengths) < self.processes:
            raise InputError(f"batch_size must be at least {self.processes}, one for each process")
        share = self.share(len(lengths))
        for part in within_budget(lengths[share], self.batch_tokens):
            yield slice(share.start + part.start, share.start + part.stop)

    def share(self, count: int) -> slice:
        """This process's among so many items."""
        return slice(*(count * n // self.processes for n in (self.process, self.process + 1)))

    def gathered[Item](self, own: list[Item]) -> list[Item]:
        """Every process's items, in turn."""
        return gather_object(own) if self.processes > 1 else own


def fit(
    module: nn.Module,
    batch_loss: BatchLoss,
    examples: int,
    schedule: Schedule,
    run: Run,
    after_step: Callable[[int], None] = lambda step: None,
    carried: dict[str, Any] | None = None,
) -> History:
    """Train `module` in place and return one row of logged values per step.

    Of several processes, only the first calls `after_step` and saves its state. `carried` is
    what `batch_loss` keeps from one step to the next, which is saved and restored with the rest.
    """
    schedule = schedule.over(examples)
    module.to(run.device)
    optimisers = optimisers_for(module, schedule)
    history: History = []
    carried = {} if carried is None else carried
    if run.resume_file and run.resume_file.exists():
        state = _saved_state(run.resume_file)
        module.load_state_dict(state["module"], strict=False)  # frozen weights are not saved
        for name, optimiser in optimisers.items():
            optimiser.load_state_dict(state[name])
        history = state["history"]
        carried |= state.get("carried", {})
    saved_at = time.monotonic()
    remaining = range(len(history), schedule.steps)
    leads = run.process == 0
    for row in history if leads else []:
        run.log(row)
    for step in tqdm(
        remaining, "training", schedule.steps, initial=len(history), unit="step", disable=not leads
    ):
        torch.manual_seed(seed_for(run.seed, "step", step))
        module.zero_grad()
        values: dict[str, float] = defaultdict(float)
        for part in batch_loss(batch_indices(examples, schedule.batch_size, run.seed, step)):
            torch.autograd.backward(part["loss"])
            for name, value in part.items():
                values[name] += value.item()
        if run.processes > 1:
            values = add_up(module, values)
        norm = nn.utils.clip_grad_norm_(module.parameters(), MAX_GRADIENT_NORM)
        if not norm.isfinite():
            raise InputError(f"training diverged at step {step + 1}: lower the learning rate")
        for optimiser in optimisers.values():
            for group in optimiser.param_groups:
                group["lr"] = schedule.rate_at(step)
            optimiser.step()
        history.append({"step": step + 1, **values})
        if not leads:
            continue
        run.log(history[-1])
        after_step(step + 1)
        if run.resume_file and time.monotonic() - saved_at >= run.resume_seconds:
            trained = {name: p.data for name, p in module.named_parameters() if p.requires_grad}
            state = {name: optimiser.state_dict() for name, optimiser in optimisers.items()}
            partial = run.resume_file.with_suffix(".partial")
            torch.save(state | {"module": trained, "history": history, "carried": carried}, partial)
            flush(partial)
            partial.replace(run.resume_file)
            saved_at = time.monotonic()
    return history


def _saved_state(path: Path) -> Any:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, EOFError, RuntimeError, pickle.UnpicklingError) as error:
        raise InputError(f"{path} is damaged: delete it to start this training over") from error


def batch_indices(examples: int, batch_size: int, seed: int, step: int) -> list[int]:
    """A step's slice of an endless run of shuffled epochs."""
    visits = (divmod(step * batch_size + i, examples) for i in range(batch_size))
    return [_epoch_order(examples, seed, epoch)[place] for epoch, place in visits]


@lru_cache(maxsize=2)
def _epoch_order(examples: int, seed: int, epoch: int) -> list[int]:
    order: list[int] = (
        np.random.default_rng(seed_for(seed, "epoch", epoch)).permutation(examples).tolist()
    )
    return order

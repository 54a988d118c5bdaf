"""One training run on several processes of a machine, through Accelerate.

Every process draws the whole batch and computes its own share, so their sum is one process's step.
"""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
from accelerate import PartialState
from accelerate.utils import reduce
from torch import nn
from torch.multiprocessing.spawn import (
    ProcessExitedException,
    ProcessRaisedException,
    start_processes,
)

from preftts.common.devices import resolve_device
from preftts.common.errors import InputError

Work = Callable[[int, str], None]  # takes the process's number and its device


def run_on_processes(work: Work, count: int, device: str) -> None:
    """Fork `count` processes, each with a GPU of its own if there are GPUs."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            start_processes(_join, (work, count, device, Path(folder)), count, start_method="fork")
        except (ProcessRaisedException, ProcessExitedException) as error:
            # The others fail too, for the loss of their peer, and may be quicker about it.
            if explained := sorted(Path(folder).glob("*.error")):
                raise InputError(explained[0].read_text("utf-8")) from error
            raise


def _join(number: int, work: Work, count: int, device: str, folder: Path) -> None:
    ranks = dict.fromkeys(("RANK", "LOCAL_RANK"), str(number))
    os.environ.update(ranks | dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE"), str(count)))
    os.environ["OMP_NUM_THREADS"] = str(threads := max(1, torch.get_num_threads() // count))
    torch.set_num_threads(threads)
    # They meet through a file and talk over loopback, so no port opens to the network.
    for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
        os.environ.setdefault(name, "lo")
    try:
        on_cpu = resolve_device(device) == "cpu"
        if not on_cpu and (gpus := torch.cuda.device_count()) < count:
            raise InputError(f"{count} training processes need as many GPUs, not {gpus}")
        meeting = (folder / "meeting").as_uri()
        PartialState._reset_state()  # or one inherited from the parent would be reused
        state = PartialState(on_cpu, init_method=meeting, rank=number, world_size=count)
        work(number, "cpu" if on_cpu else str(state.device))
    except InputError as error:
        (folder / f"{number}.error").write_text(str(error), "utf-8")
        raise
    state.destroy_process_group()


def add_up(module: nn.Module, values: dict[str, float]) -> dict[str, float]:
    """Sum the gradients over the processes, and return the sums of the logged values."""
    for parameter in module.parameters():
        if parameter.grad is not None:
            parameter.grad = reduce(parameter.grad, "sum")
    own = torch.tensor(list(values.values()), dtype=torch.float64, device=parameter.device)
    return dict(zip(values, reduce(own, "sum").tolist(), strict=True))

"""Contenders side by side: each in a forked process, in turn, on the one core that all share."""

import multiprocessing
import resource
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

OURS = "preftts"

Result = dict[str, Any]
_contenders: dict[str, Callable[[], Any]] = {}  # a fork inherits what could not be pickled


@dataclass(frozen=True)
class Lap:
    seconds: float
    peak_mb: int
    output: Any


def race(contenders: Mapping[str, Callable[[], Any]], repeats: int = 1) -> dict[str, Lap]:
    """Each contender's quickest lap."""
    _contenders.update(contenders)
    laps: dict[str, list[Lap]] = {name: [] for name in contenders}
    for name in list(contenders) * repeats:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            laps[name].append(pool.submit(_lap, name).result())
    _contenders.clear()
    return {name: min(found, key=lambda lap: lap.seconds) for name, found in laps.items()}


def _lap(name: str) -> Lap:
    started = time.process_time()
    output = _contenders[name]()
    seconds = time.process_time() - started
    return Lap(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024, output)


def result(laps: Mapping[str, Lap], work: Callable[[Any], float] = lambda output: 1) -> Result:
    """`work` measures an output, where contenders do different amounts."""
    cost = {name: lap.seconds / work(lap.output) for name, lap in laps.items()}
    peer = min(cost.keys() - {OURS}, key=cost.__getitem__)
    return {
        "ratio": round(cost[peer] / cost[OURS], 2),
        "best_peer": peer,
        "seconds": {name: round(lap.seconds, 2) for name, lap in laps.items()},
        "peak_mb": {name: lap.peak_mb for name, lap in laps.items()},
    }


def require(agreed: bool, what: str) -> None:
    if not agreed:
        raise SystemExit(f"the peer and preftts disagree on {what}")

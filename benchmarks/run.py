"""Run the named benchmarks, or all, and put their figures in results/benchmarks.json."""

import argparse
import json
import os
import platform
from importlib import import_module
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

RESULTS = Path("results/benchmarks.json")
MODULES = {
    "sample_small": "sampling",
    "sample_large": "sampling",
    "train_small": "training",
    "train_large": "training",
    "score": "scoring",
    "f0_fast": "scoring",
    "error_rate": "error_rates",
    "scale": "scale",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MODULES, default=MODULES)
    names = parser.parse_args().only
    os.environ.update(TQDM_DISABLE="1", LOKY_MAX_CPU_COUNT="1", TOKENIZERS_PARALLELISM="false")
    torch.set_num_threads(1)  # as in a workflow job
    hardware = f"one {platform.machine()} core, {torch.backends.cpu.get_cpu_capability()}"
    for name in names:
        benchmark = getattr(import_module(MODULES[name]), name)
        with threadpool_limits(1):
            figures = {name: benchmark() | {"hardware": hardware}}
        earlier = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
        RESULTS.write_text(json.dumps(earlier | figures, indent=2) + "\n")
        print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()

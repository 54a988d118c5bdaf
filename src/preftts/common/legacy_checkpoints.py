"""Checkpoints saved before PyTorch 1.6, which `torch.load` reads only if it may run their code."""

import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO

import torch
from torch import Tensor

MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
COUNT_BYTES = 8  # before each storage's data


def _view(storage: Tensor, offset: int, shape: list[int], strides: list[int], *_: Any) -> Tensor:
    return storage.as_strided(shape, strides, offset)


# All that a file may name. A storage class stands for its type of number.
ALLOWED = {
    "collections.OrderedDict": OrderedDict,
    "torch._utils._rebuild_tensor_v2": _view,
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
    "torch.FloatStorage": torch.float32,
    "torch.DoubleStorage": torch.float64,
    "torch.HalfStorage": torch.float16,
    "torch.LongStorage": torch.int64,
    "torch.IntStorage": torch.int32,
    "torch.ByteStorage": torch.uint8,
    "torch.BoolStorage": torch.bool,
}


class _TensorsOnly(pickle.Unpickler):
    def __init__(self, file: BinaryIO, storages: dict[str, Tensor]) -> None:
        super().__init__(file)
        self.storages = storages

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in ALLOWED:
            raise pickle.UnpicklingError(f"it holds {module}.{name}, which is not a tensor")
        return ALLOWED[f"{module}.{name}"]

    def persistent_load(self, pid: Any) -> Tensor:
        _, dtype, key, _, count, *_ = pid
        return self.storages.setdefault(key, torch.empty(count, dtype=dtype))


def read_legacy_checkpoint(path: Path) -> Any:
    """The file is five pickles, and then the data of the storages that the fifth lists."""
    storages: dict[str, Tensor] = {}
    with path.open("rb") as file:
        if _TensorsOnly(file, storages).load() != MAGIC_NUMBER:
            raise pickle.UnpicklingError("it is not a PyTorch checkpoint")
        _, _, state, keys = (_TensorsOnly(file, storages).load() for _ in range(4))
        if sorted(keys) != sorted(storages):
            raise pickle.UnpicklingError("it lacks the data of some tensors")
        for key in keys:
            file.read(COUNT_BYTES)
            data = storages[key].view(torch.uint8).numpy()
            if file.readinto(data.data) != len(data):
                raise EOFError("it is cut short")
    return state

"""Where weights come from: a local path, or a Hugging Face name with an optional `@REVISION`."""

import pickle
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from preftts.common.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor, nn

WRAPPER_KEYS = ("state_dict", "model_state_dict", "model_state", "model", "module")
OTHER_FRAMEWORKS = ("*.h5", "*.msgpack", "*.gguf", "*.ot")


def hub_name(source: str) -> tuple[str, str | None]:
    """What `from_pretrained` takes: the name or path, and the revision."""
    if Path(source).exists():
        return source, None
    name, _, revision = source.partition("@")
    return name, revision or None


def fetch(source: str, only: Sequence[str] | None = None) -> Path:
    """The local path of a source. From the hub, `only` limits the files by pattern."""
    if not source:
        raise InputError("this backend needs weights: write KIND:NAME_OR_FOLDER")
    if Path(source).exists():
        return Path(source)
    from huggingface_hub import snapshot_download

    name, revision = hub_name(source)
    try:
        folder = snapshot_download(
            name,
            revision=revision,
            allow_patterns=list(only) if only else None,
            ignore_patterns=list(OTHER_FRAMEWORKS),
        )
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(
            f"{source} is no file or folder here, and could not be had from Hugging Face: {cause}"
        ) from error
    return Path(folder)


def fetch_file(source: str, name: str) -> Path:
    """A source that is a file, or the file of that name in a folder or on the hub."""
    path = fetch(source, [f"*{name}"])
    found = [path] if path.is_file() else sorted(path.rglob(name))
    if not found:
        raise InputError(f"{source} holds no {name}")
    return found[0]


def read_state(path: Path) -> dict[str, Tensor]:
    """A checkpoint's tensors, without a trainer's wrappers and counters. No code in it runs."""
    import torch

    from preftts.common.legacy_checkpoints import read_legacy_checkpoint

    try:
        if zipfile.is_zipfile(path):
            state = torch.load(path, map_location="cpu", weights_only=True)
        else:
            state = read_legacy_checkpoint(path)
    except (OSError, EOFError, RuntimeError, TypeError, ValueError, pickle.PickleError) as error:
        raise InputError(f"{path} cannot be read as weights: {str(error)[:200]}") from error
    for key in WRAPPER_KEYS:
        if isinstance(state.get(key), Mapping):
            state = state[key]
    return {k.removeprefix("module."): v for k, v in state.items() if torch.is_tensor(v)}


def require_weights(module: nn.Module, state: Mapping[str, Tensor], source: object) -> None:
    """A missing or misshapen weight is fatal: it would otherwise stay random."""
    for name, tensor in module.state_dict().items():
        if name not in state:
            raise InputError(f"{source} lacks the weight {name}")
        if state[name].shape != tensor.shape:
            found, wanted = tuple(state[name].shape), tuple(tensor.shape)
            raise InputError(f"{source}: the weight {name} has the shape {found}, not {wanted}")


def load_weights(module: nn.Module, state: Mapping[str, Tensor], source: object) -> None:
    require_weights(module, state, source)
    module.load_state_dict({name: state[name] for name in module.state_dict()})


def from_pretrained(model_class: Any, source: str) -> Any:
    """A transformers model in float32, with every weight that inference uses."""
    import torch

    model, report = part_from_pretrained(
        model_class, source, dtype=torch.float32, output_loading_info=True
    )
    if missing := sorted(key for key in report["missing_keys"] if "masked_spec_embed" not in key):
        raise InputError(
            f"{source} lacks {len(missing)} of a {type(model).__name__}'s weights, "
            f"such as {missing[0]}"
        )
    return model


def part_from_pretrained(loader: Any, source: str, **options: object) -> Any:
    """A tokenizer, processor, configuration or model."""
    name, revision = hub_name(source)
    try:
        return loader.from_pretrained(name, revision=revision, **options)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot load {source}: {error}") from error

"""Which torch device to use."""

from preftts.common.errors import InputError


def resolve_device(name: str) -> str:
    """`auto` is CUDA where there is a GPU. Any other name is torch's own."""
    import torch  # commands that load no model must not pay for it

    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.empty(0, device=name)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device {name!r} cannot be used: {error}") from error
    return name

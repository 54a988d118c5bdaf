"""Preference post-training for language-model text-to-speech."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from preftts.text.error_rates import cer, nv_cer, pcer

__all__ = ["cer", "nv_cer", "pcer"]


def __getattr__(name: str) -> Any:
    # Deferred, so that the sampler and trainer import on a machine without the text libraries.
    if name in __all__:
        from preftts.text import error_rates

        return getattr(error_rates, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

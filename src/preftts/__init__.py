"""Preference post-training for language-model text-to-speech."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from preftts.api.models import Model as Model
    from preftts.api.models import load_model as load_model
    from preftts.api.models import sample as sample
    from preftts.api.scores import compare as compare
    from preftts.api.scores import pairs as pairs
    from preftts.api.scores import score as score
    from preftts.api.training import train as train
    from preftts.api.training import train_online as train_online
    from preftts.common.errors import InputError as InputError
    from preftts.data.audio import Waveform as Waveform
    from preftts.models.codecs.codec import Codec as Codec
    from preftts.models.protocols import SpeechLM as SpeechLM
    from preftts.scoring.metrics.metric import metric as metric
    from preftts.text.error_rates import cer as cer
    from preftts.text.error_rates import nv_cer as nv_cer
    from preftts.text.error_rates import pcer as pcer

# Each is imported on first use, so that `import preftts` loads no torch, and the sampler and the
# trainer import on a machine without the text libraries.
_MODULES = {
    **dict.fromkeys(("Model", "load_model", "sample"), "api.models"),
    **dict.fromkeys(("train", "train_online"), "api.training"),
    **dict.fromkeys(("compare", "pairs", "score"), "api.scores"),
    **dict.fromkeys(("cer", "nv_cer", "pcer"), "text.error_rates"),
    "InputError": "common.errors",
    "Waveform": "data.audio",
    "Codec": "models.codecs.codec",
    "SpeechLM": "models.protocols",
    "metric": "scoring.metrics.metric",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*_MODULES, "__version__"]


__all__ = list(_MODULES)

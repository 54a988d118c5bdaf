"""Released models and codecs by name. Each loader takes the source, its options and the device."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from preftts.errors import InputError
from preftts.plugins import Registry

MODELS = Registry(
    "model",
    "preftts.models",
    {
        "cosyvoice2": "preftts.models.cosyvoice:CosyVoice2",
        "cosyvoice3": "preftts.models.cosyvoice:CosyVoice3",
        "causal": "preftts.models.causal:load",
        "llasa": "preftts.models.causal:load_llasa",
        "neutts": "preftts.models.causal:load_neutts",
        "llama": "preftts.models.llama:load",
    },
)
CODECS = Registry(
    "codec",
    "preftts.codecs",
    {
        "cosyvoice": "preftts.models.cosyvoice_codec:CosyVoiceCodec",
        "xcodec2": "preftts.models.neural_codec:NeuralCodec",
        "mimi": "preftts.models.mimi:Mimi",
        "neucodec": "preftts.models.neural_codec:NeuralCodec",
        "world": "preftts.models.world_codec:load",
    },
)
# By model: the codec that goes with it.
USUAL_CODECS = {
    "cosyvoice2": "cosyvoice:{source}",
    "cosyvoice3": "cosyvoice:{source}",
    "llasa": "xcodec2:HKUSTAudio/xcodec2-hf",
    "neutts": "neucodec:neuphonic/neucodec",
}
OUTPUT_RATES = {"cosyvoice": 24_000, "mimi": 24_000, "neucodec": 24_000}  # if not 16 kHz
RENDER_WITHOUT_A_VOICE = ("xcodec2", "mimi", "neucodec", "world")
ENCODE_AT_SHIFTS = ("mimi", "world")


@dataclass(frozen=True)
class Backend:
    name: str  # KIND:SOURCE
    options: dict[str, Any]

    @property
    def kind(self) -> str:
        return self.name.partition(":")[0]

    @property
    def source(self) -> str:
        return self.name.partition(":")[2]


def parse_options[Options](kind: type[Options], options: Mapping[str, Any]) -> Options:
    try:
        return kind(**options)
    except (TypeError, ValueError) as error:
        raise InputError(f"options: {str(error).rpartition('__init__() ')[2]}") from error

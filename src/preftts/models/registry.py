"""Released models and codecs by name. Each loader takes the source, its options and the device."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from preftts.common.errors import InputError
from preftts.common.registry import Registry, split_name

if TYPE_CHECKING:
    from preftts.models.codecs.codec import Codec
    from preftts.models.protocols import SpeechLM

MODELS = Registry(
    "model",
    "preftts.models",
    {
        "cosyvoice2": "preftts.models.lm.cosyvoice:CosyVoice2",
        "cosyvoice3": "preftts.models.lm.cosyvoice:CosyVoice3",
        "causal": "preftts.models.causal:load",
        "llasa": "preftts.models.causal:load_llasa",
        "neutts": "preftts.models.causal:load_neutts",
        "llama": "preftts.from_scratch.llama:load",
    },
)
CODECS = Registry(
    "codec",
    "preftts.codecs",
    {
        "cosyvoice": "preftts.models.codecs.cosyvoice_codec:CosyVoiceCodec",
        "xcodec2": "preftts.models.codecs.neural_codec:NeuralCodec",
        "mimi": "preftts.models.codecs.mimi:Mimi",
        "neucodec": "preftts.models.codecs.neural_codec:NeuralCodec",
        "world": "preftts.from_scratch.world_codec:load",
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
        return split_name(self.name)[0]

    @property
    def source(self) -> str:
        return split_name(self.name)[1]


def usual_codec(model: str) -> str | None:
    kind, source = split_name(model)
    return USUAL_CODECS.get(kind, "").replace("{source}", source) or None


def load_lm(name: str, options: Mapping[str, Any], device: str) -> SpeechLM:
    model: SpeechLM = MODELS.create(name, options, device)
    return model


def load_codec(name: str, options: Mapping[str, Any], device: str) -> Codec:
    from preftts.models.codecs.codec import ClipByClip, Codec

    codec = CODECS.create(name, options, device)
    return codec if isinstance(codec, Codec) else ClipByClip(codec)


def check_codec_fits(model: SpeechLM, codec: Codec) -> None:
    if model.code_count != codec.code_count:
        raise InputError(f"it has {model.code_count} codes, but the codec {codec.code_count}")
    if model.depth and model.depth.codebooks != codec.codebooks:
        raise InputError(
            f"it has {model.depth.codebooks} codebooks, but codec.options gives {codec.codebooks}"
        )


def parse_options[Options](kind: type[Options], options: Mapping[str, Any]) -> Options:
    try:
        return kind(**options)
    except (TypeError, ValueError) as error:
        raise InputError(f"options: {str(error).rpartition('__init__() ')[2]}") from error

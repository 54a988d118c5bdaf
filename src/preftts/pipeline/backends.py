"""Loading an experiment's model and codec from artifacts, whether it trained them or not."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from preftts.models.registry import Backend, load_codec, load_lm

if TYPE_CHECKING:
    from preftts.models.codecs.codec import Codec
    from preftts.models.protocols import SpeechLM

ADAPTER = "adapter"


@dataclass(frozen=True)
class Backends:
    """None where the workflow trains its own."""

    model: Backend | None = None
    codec: Backend | None = None

    def load_model(self, checkpoint: Path | None, device: str) -> SpeechLM:
        """A checkpoint holds whole weights, an adapter on them, or an adapter on the released."""
        backend = self.model or Backend("llama", {})
        own = checkpoint and any(path.name != ADAPTER for path in checkpoint.iterdir())
        name = f"{backend.kind}:{checkpoint}" if own else backend.name
        model = load_lm(name, backend.options, device)
        if checkpoint and (checkpoint / ADAPTER).exists():
            from preftts.training.lora import merge_saved

            merge_saved(model, checkpoint / ADAPTER)
        return model

    def load_codec(self, artifact: Path | None, device: str) -> Codec:
        backend = self.codec or Backend(f"world:{artifact}", {})
        return load_codec(backend.name, backend.options, device)


def checkpoint_folder(artifact: Path, unit: str, count: int) -> Path | None:
    """None at step 0, which is the released model."""
    return artifact / f"{unit}_{count}" if count else None

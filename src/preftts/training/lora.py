"""Low-rank adapters on a model's backbone, through peft."""

from pathlib import Path

import torch

from preftts.models.protocols import SpeechLM
from preftts.training.settings import Lora

PROJECTIONS = r".*\.(q|k|v|o|gate|up|down)_proj"


class Adapter:
    """Freezes the model and adds adapters in place, drawn from torch's global generator."""

    def __init__(self, model: SpeechLM, settings: Lora) -> None:
        from peft import LoraConfig, get_peft_model  # which takes seconds, and most runs do without

        model.module.requires_grad_(False)
        config = LoraConfig(r=settings.rank, lora_alpha=settings.alpha, target_modules=PROJECTIONS)
        self.wrapped = get_peft_model(model.backbone, config)

    def save(self, folder: Path) -> None:
        self.wrapped.save_pretrained(str(folder), save_embedding_layers=False)

    def merge(self) -> None:
        self.wrapped.merge_and_unload()


def adapted(model: SpeechLM, settings: Lora | None, seed: int) -> Adapter | None:
    torch.manual_seed(seed)
    return Adapter(model, settings) if settings else None


def merge_saved(model: SpeechLM, folder: Path) -> None:
    from peft import PeftModel

    PeftModel.from_pretrained(model.backbone, folder).merge_and_unload()
    model.module.requires_grad_(True)

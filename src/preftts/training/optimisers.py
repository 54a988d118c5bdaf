"""AdamW, alone or with Muon for the hidden layers' matrices."""

from torch import nn
from torch.optim import AdamW, Muon, Optimizer

from preftts.training.settings import Schedule


def optimisers_for(module: nn.Module, schedule: Schedule) -> dict[str, Optimizer]:
    """By the names under which a resume file keeps their states."""
    hidden = _hidden_matrices(module) if schedule.optimiser == "muon" else []
    taken = set(hidden)
    others = [parameter for parameter in module.parameters() if parameter not in taken]
    groups = [
        {"params": [p for p in others if p.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [p for p in others if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimisers: dict[str, Optimizer] = {"optimiser": AdamW(groups, betas=(0.9, 0.98), fused=True)}
    if hidden:
        # Scaled like AdamW's updates, so that one learning rate serves both.
        optimisers["muon"] = Muon(
            hidden, weight_decay=schedule.weight_decay, adjust_lr_fn="match_rms_adamw"
        )
    return optimisers


def _hidden_matrices(module: nn.Module) -> list[nn.Parameter]:
    """Muon does not suit embeddings or output heads."""
    return [
        layer.weight
        for name, layer in module.named_modules()
        if isinstance(layer, nn.Linear) and layer.out_features > 1 and "lm_head" not in name
        if isinstance(layer.weight, nn.Parameter)
    ]

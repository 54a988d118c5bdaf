"""Runs under upstream's interpreter: fills a folder with random weights from upstream's classes."""

import re
import sys
from pathlib import Path

checkout, folder, version = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
sys.path[:0] = [str(checkout), str(checkout / "third_party" / "Matcha-TTS")]
SMALLER = {
    "llm_input_size": 32,
    "llm_output_size": 32,
    "num_blocks": 1,
    "n_blocks": 1,
    "num_mid_blocks": 1,
    "depth": 1,
    "base_channels": 32,
}

if __name__ == "__main__":
    import torch
    from hyperpyyaml import load_hyperpyyaml

    name = f"cosyvoice{version}"
    recipe = (checkout / "examples" / "libritts" / name / "conf" / f"{name}.yaml").read_text()
    for key, value in SMALLER.items():
        recipe = re.sub(rf"\b{key}: \d+", f"{key}: {value}", recipe)
    (folder / f"{name}.yaml").write_text(recipe)
    built = load_hyperpyyaml(recipe, {"qwen_pretrain_path": str(folder / "CosyVoice-BlankEN")})
    for part in ("llm", "flow", "hift"):
        torch.save(built[part].state_dict(), folder / f"{part}.pt")

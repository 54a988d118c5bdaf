"""The files that the package carries for experiments. In a checkout, most are links."""

from pathlib import Path

TEMPLATES = Path(__file__).parents[1] / "templates"
RULES = TEMPLATES / "Snakefile"
RELEASED_MODELS = {
    "cosyvoice2": "FunAudioLLM/CosyVoice2-0.5B",
    "cosyvoice3": "FunAudioLLM/Fun-CosyVoice3-0.5B-2512",
    "llasa": "HKUSTAudio/Llasa-1B",
    "neutts": "neuphonic/neutts-air",
}
PRESETS = ("demo", "smoke", *RELEASED_MODELS, "mpo_paper", "nv_paper")

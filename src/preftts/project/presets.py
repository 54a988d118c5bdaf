"""The experiments that `preftts init` can start from."""

RELEASED_MODELS = {
    "cosyvoice2": "FunAudioLLM/CosyVoice2-0.5B",
    "cosyvoice3": "FunAudioLLM/Fun-CosyVoice3-0.5B-2512",
    "llasa": "HKUSTAudio/Llasa-1B",
    "neutts": "neuphonic/neutts-air",
}
PRESETS = ("demo", "smoke", *RELEASED_MODELS, "mpo_paper", "nv_paper")

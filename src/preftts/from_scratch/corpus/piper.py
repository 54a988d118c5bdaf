"""Speech from Piper's published voices."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from piper_tts import PiperConfig, PiperVoice, SynthesisConfig

from preftts.data.audio import Waveform

REPOSITORY = "rhasspy/piper-voices"
PEAK = 0.7  # Piper normalises to full scale, which would clip after resampling
# Slower and steadier than Piper's defaults, which mumble through a codec this small.
STYLE = SynthesisConfig(length_scale=1.15, noise_scale=0.33, noise_w_scale=0.4)


def speak(
    voice: str, texts: Sequence[str], seed: int, threads: int, style: SynthesisConfig = STYLE
) -> Iterator[Waveform]:
    """Speak texts in a voice named like `en_US-john-medium`."""
    locale, name, quality = voice.split("-")
    model = f"{locale.split('_')[0]}/{locale}/{name}/{quality}/{voice}.onnx"
    config = json.loads(Path(hf_hub_download(REPOSITORY, f"{model}.json")).read_bytes())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # The voice draws its noise inside the graph, which reads the seed when it is loaded.
    onnxruntime.set_seed(seed % 2**31)
    session = onnxruntime.InferenceSession(
        hf_hub_download(REPOSITORY, model), options, providers=["CPUExecutionProvider"]
    )
    speaker = PiperVoice(session=session, config=PiperConfig.from_dict(config))
    for text in texts:
        chunks = speaker.synthesize(text, style)
        samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
        yield Waveform(samples * np.float32(PEAK), speaker.config.sample_rate)

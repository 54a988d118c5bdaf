"""A tagged sentence as Piper's phrases with synthetic sounds between them."""

from collections.abc import Iterator

import numpy as np

from preftts.data.audio import Waveform
from preftts.data.audio.world import pyworld
from preftts.from_scratch.corpus.sounds import Throat, make_sound
from preftts.text.tags import STANDARD_TAG, find_tags

TRIM_LEVEL, TRIM_MARGIN = 0.01, 0.03  # of full scale; in seconds


def phrases(text: str) -> list[str]:
    """What Piper is asked to say. A comma keeps it from ending the sentence early."""
    parts = [part.strip() for part in STANDARD_TAG.split(text)[::2] if part.strip()]
    return [f"{part}," for part in parts[:-1]] + parts[-1:]


def splice(text: str, spoken: list[Waveform], seed: int) -> Waveform:
    """`spoken` holds the audio of the text's `phrases`."""
    if not find_tags(text):
        return spoken[0]
    rate = spoken[0].rate
    speech = np.concatenate([phrase.samples for phrase in spoken]).astype(np.float64)
    f0, _ = pyworld.dio(speech, rate, frame_period=20.0, speed=4)
    throat = Throat(float(np.median(f0[f0 > 0])), rate, np.random.default_rng(seed))
    remaining: Iterator[Waveform] = iter(spoken)
    pieces = []
    for index, part in enumerate(STANDARD_TAG.split(text)):
        if index % 2:
            pieces.append(speech.std() * make_sound(part, throat))
        elif part.strip():
            samples = next(remaining).samples
            loud, margin = np.flatnonzero(np.abs(samples) > TRIM_LEVEL), int(TRIM_MARGIN * rate)
            pieces.append(samples[max(loud[0] - margin, 0) : loud[-1] + margin].astype(np.float64))
    return Waveform(np.concatenate(pieces).astype(np.float32), rate)

"""Small inputs that many tests share."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from preftts.data.audio import Waveform
from preftts.data.records import Prompt
from preftts.models.protocols import SpeechLM
from preftts.preference.groups import Rewarded
from preftts.sampling.sampler import sample
from preftts.sampling.settings import Sampling
from preftts.training.online import Environment

BIN = Path(sys.executable).parent
RATE = 16_000
ONLINE_PROMPTS = [Prompt(str(n), f"1 {n}") for n in range(2, 8)]
FORMANTS = {"a": (750, 1200), "e": (500, 1900), "i": (300, 2300), "o": (450, 800), "u": (320, 700)}


def vowels(letters, f0=150.0, rate=RATE, seconds_each=0.2):
    """Harmonics shaped by two formants a letter, over a little noise."""
    times = np.arange(int(seconds_each * rate)) / rate
    harmonics = f0 * np.arange(1, int(4000 / f0))
    parts = []
    for letter in letters:
        gains = sum(1 / (1 + ((harmonics - peak) / 120) ** 2) for peak in FORMANTS[letter])
        gains[0] += 1
        part = gains @ np.sin(2 * np.pi * np.outer(harmonics, times))
        parts.append(0.4 * part / np.abs(part).max())
    samples = np.concatenate(parts)
    samples += np.random.default_rng(0).normal(0, 0.002, len(samples))
    return Waveform(samples.astype(np.float32), rate)


def silence(seconds):
    return Waveform(np.zeros(int(seconds * RATE), np.float32), RATE)


def save(waveform, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, waveform.samples, waveform.rate, **options)
    return path


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def preftts(*arguments):
    command = [BIN / "preftts", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@contextmanager
def serving(*arguments):
    """The address of a test, whose server is killed at the end."""
    command = [BIN / "preftts", "listen", *arguments, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = (re.search(r"http://127\.0\.0\.1:\d+/", line) for line in process.stdout)
            yield next(filter(None, lines))[0]
        finally:
            process.kill()


class PlainLM(SpeechLM):
    """A transformers model whose whole vocabulary is speech, so that peers can run it too.

    A prompt's text is its token ids, and the last id is the end token.
    """

    def __init__(self, model_type="llama", vocab_size=24, seed=0, **options):
        torch.manual_seed(seed)
        shape = {
            "hidden_size": 32,
            "intermediate_size": 48,
            "num_hidden_layers": 2,
            "num_attention_heads": 4,
            "num_key_value_heads": 4,
            "bos_token_id": None,
            "eos_token_id": vocab_size - 1,
        }
        config = AutoConfig.for_model(model_type, vocab_size=vocab_size, **shape | options)
        self.module = AutoModelForCausalLM.from_config(config).eval()
        with torch.no_grad():  # fresh gains are all 1 and biases 0, which would hide mistakes
            for parameter in self.module.parameters():
                parameter.add_(0.2 * torch.randn_like(parameter))
        self.backbone = self.module.model
        self.code_count = vocab_size - 1

    def prompt_ids(self, prompt):
        return [int(token) for token in prompt.text.split()]

    def code_ids(self, codes):
        return codes

    def embed(self, ids):
        return self.backbone.embed_tokens(ids)

    def head(self):
        return self.module.lm_head.weight, self.module.lm_head.bias


def rewarding_even_codes(sampled=None):
    """An environment for `PlainLM`. Each batch that it samples is added to `sampled`."""

    def sampler(*arguments):
        ([] if sampled is None else sampled).append(candidates := sample(*arguments))
        return candidates

    def reward(candidates):
        shares = [np.mean([code % 2 == 0 for code in c.stream] or 0) for c in candidates]
        return [
            Rewarded(
                float(share - group.mean()), bool(n == group.argmax()), {"evens": float(share)}
            )
            for group in np.reshape(shares, (-1, 8))
            for n, share in enumerate(group)
        ]

    return Environment(ONLINE_PROMPTS, sampler, Sampling(8, max_tokens=8), 64, reward)

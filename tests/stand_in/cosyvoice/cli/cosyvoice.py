"""A STAND-IN for upstream's `cosyvoice` package, to exercise the worker's protocol.

It holds none of upstream's code and proves nothing about it: `tests/upstream` does that. Its codec
is a tone for each code, and its language model a plain uncached pass over the folder's weights.
"""

import json
import os
from functools import cached_property
from pathlib import Path

import numpy as np
import soundfile
import torch

RATE, SAMPLES_PER_CODE, CODES = 24_000, 960, 6561
FATAL_CODE, BAD_CODE = 6000, 6001  # only if they come alone


class AutoModel:
    """One object plays the system, its front end, its model, its LM and its tokenizer."""

    sample_rate, speech_token_size, eos_token, device = RATE, CODES, CODES, "cpu"
    silent_tokens = (7,)

    def __init__(self, model_dir):
        print("chatter on standard output, as upstream has")
        self.folder = Path(model_dir)
        self.frontend = self.model = self.llm = self.tokenizer = self

    def frontend_zero_shot(self, text, prompt_text, path, rate, speaker):
        samples, rate = soundfile.read(path)
        frames = samples[: len(samples) // (rate // 25) * (rate // 25)].reshape(-1, rate // 25)
        codes = np.abs(np.fft.rfft(frames)).argmax(1)
        loudness = torch.tensor(samples.std())
        return {
            "flow_prompt_speech_token": torch.tensor(codes[None]),
            "prompt_speech_feat": None,
            "flow_embedding": loudness,
        }

    def tts(self, source_speech_token, flow_embedding, **_):
        codes = source_speech_token[0]
        assert len(codes) and codes.max() < CODES  # noqa: PT018
        if codes.tolist() == [FATAL_CODE]:
            os.write(2, b"last words\n")
            os._exit(9)
        assert codes.tolist() != [BAD_CODE], "a bad code"
        pitch = (100.0 + codes % 150).repeat_interleave(SAMPLES_PER_CODE)
        saw = (pitch / RATE).cumsum(0) % 1 - 0.5
        yield {"tts_speech": (3 * flow_embedding * saw + 1e-3 * torch.randn(len(saw)))[None]}

    @cached_property
    def _tokenizer(self):
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(self.folder / "CosyVoice-BlankEN")
        tokenizer.add_tokens(json.loads((self.folder / "stand_in_tokens.json").read_text()))
        return tokenizer

    def encode(self, text):
        return self._tokenizer.encode(text)

    @torch.inference_mode()
    def inference(self, text, prompt_text, prompt_speech_token, **_):
        from transformers import Qwen2Config, Qwen2Model

        state = torch.load(self.folder / "llm.pt")
        qwen = Qwen2Model(Qwen2Config.from_pretrained(self.folder / "CosyVoice-BlankEN")).eval()
        qwen.load_state_dict({name: state[f"llm.model.model.{name}"] for name in qwen.state_dict()})
        start, task = state["llm_embedding.weight"].split(1)
        words, drawn = qwen.embed_tokens(torch.cat([prompt_text[0], text[0]])), []
        while drawn[-1:] != [CODES]:
            speech = state["speech_embedding.weight"][prompt_speech_token[0].tolist() + drawn]
            hidden = qwen(inputs_embeds=torch.cat([start, words, task, speech])[None])[0][0, -1]
            logits = state["llm_decoder.weight"] @ hidden + state["llm_decoder.bias"]
            drawn.append(self.sampling(logits.log_softmax(0), drawn, 25))
            yield drawn[-1]

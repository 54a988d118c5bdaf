"""A model of a released one's size, which needs no download."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import Qwen2Config, Qwen2ForCausalLM

from preftts.common.hashing import seed_for
from preftts.data.records import Prompt
from preftts.from_scratch.llama import LlamaSpeechLM

COSYVOICE2_CODES, QWEN_TOKENS = 6561, 151_936


class LargeModel(LlamaSpeechLM):
    """CosyVoice2-0.5B's shape with random weights, in the one vocabulary that the peers need.

    Random weights never stop, so a prompt's text is the number of codes that it gets.
    """

    def __init__(self) -> None:
        torch.manual_seed(0)
        config = Qwen2Config(
            vocab_size=COSYVOICE2_CODES + 1 + QWEN_TOKENS,
            hidden_size=896,
            intermediate_size=4864,
            num_hidden_layers=24,
            num_attention_heads=14,
            num_key_value_heads=2,
            tie_word_embeddings=True,
            bos_token_id=None,
            eos_token_id=COSYVOICE2_CODES,
            speakers=[],
        )
        super().__init__(Qwen2ForCausalLM(config).eval(), None)

    def prompt_ids(self, prompt: Prompt) -> list[int]:
        """A voice prompt of three seconds with its text, then a token for every six codes."""
        rng = np.random.default_rng(seed_for(prompt.id))
        text = rng.integers(QWEN_TOKENS, size=12 + int(prompt.text) // 6) + self.code_count + 1
        return [*text.tolist(), *rng.integers(self.code_count, size=75).tolist()]

    def length_limits(self, prompt: Prompt) -> tuple[int, int]:
        return int(prompt.text), int(prompt.text)


def prompts_lasting(seconds: Sequence[float]) -> list[Prompt]:
    return [Prompt(str(n), str(round(25 * length))) for n, length in enumerate(seconds)]

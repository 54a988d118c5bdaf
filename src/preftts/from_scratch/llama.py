"""The LLaMA speech model that the workflow builds: a speaker or voice prompt, text, then codes."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from tokenizers import AddedToken, Tokenizer, decoders, normalizers, pre_tokenizers
from tokenizers.models import BPE
from tokenizers.trainers import BpeTrainer
from torch import Tensor, nn
from transformers import LlamaConfig, LlamaForCausalLM

from preftts.common.errors import InputError
from preftts.common.weights import fetch, from_pretrained
from preftts.data.records import Prompt
from preftts.from_scratch.shapes import LlamaShape
from preftts.models.lm.depth import Depth
from preftts.models.lm.text_tokens import tags_of
from preftts.models.protocols import SpeechLM

DEPTH = "depth.safetensors"


class LlamaSpeechLM(SpeechLM):
    """Ids run: codes, end, start of speech, speakers, text, then what was added later."""

    def __init__(
        self, module: LlamaForCausalLM, tokenizer: Tokenizer, depth: Depth | None = None
    ) -> None:
        self.lm, self.depth = module, depth
        self.module = nn.ModuleList([module, depth]) if depth else module
        self.backbone = module.model
        self.tokenizer = tokenizer
        self.code_count = module.config.to_dict()["eos_token_id"]
        self._start_id = self.code_count + 1
        speakers = module.config.speakers
        self._speaker_ids: dict[str, int] = {
            name: self._start_id + 1 + i for i, name in enumerate(speakers)
        }
        self._first_text_id: int = self._start_id + 1 + len(speakers)

    @classmethod
    def untrained(
        cls, shape: LlamaShape, prompts: Sequence[Prompt], codes: int, codebook: Tensor | None
    ) -> Self:
        """A model for these prompts' text and speakers, drawn from torch's global generator.

        `codebook` is what each code stands for: [codes, size], or [codebooks, codes, size].
        """
        tokenizer = _train_tokenizer((prompt.text for prompt in prompts), shape.text_tokens)
        speakers = sorted(
            {prompt.speaker for prompt in prompts if prompt.speaker and not prompt.voice}
        )
        config = LlamaConfig.from_dict(
            {
                "vocab_size": codes + 2 + len(speakers) + tokenizer.get_vocab_size(),
                "hidden_size": shape.width,
                "intermediate_size": shape.mlp_width,
                "num_hidden_layers": shape.layers,
                "num_attention_heads": shape.heads,
                "bos_token_id": None,
                "eos_token_id": codes,
                "speakers": speakers,
            }
        )
        module = LlamaForCausalLM(config)
        if codebook is None:
            return cls(module.eval(), tokenizer)
        if codebook.ndim == 3:
            return cls(module.eval(), tokenizer, Depth.untrained(codebook, shape.width))
        # Codes that sound alike start alike, which a small corpus could not teach.
        projected = (codebook - codebook.mean(0)) @ torch.randn(codebook.shape[1], shape.width)
        projected *= config.initializer_range / projected.std()
        with torch.no_grad():
            module.model.embed_tokens.weight[:codes] = projected
            module.lm_head.weight[:codes] = projected
        return cls(module.eval(), tokenizer)

    @classmethod
    def load(cls, folder: Path, device: str = "cpu") -> Self:
        module = from_pretrained(LlamaForCausalLM, str(folder)).to(device)
        depth = Depth.load(folder / DEPTH).to(device) if (folder / DEPTH).exists() else None
        return cls(module, Tokenizer.from_file(str(folder / "tokenizer.json")), depth)

    def save(self, folder: Path) -> None:
        self.lm.save_pretrained(folder)
        self.tokenizer.save(str(folder / "tokenizer.json"))
        if self.depth:
            self.depth.save(folder / DEPTH)

    def learn_names(self, prompts: Sequence[Prompt]) -> bool:
        tags = tags_of(prompts)
        voices = sorted(
            {p.speaker for p in prompts if p.speaker and not p.voice} - set(self._speaker_ids)
        )
        added: int = self.tokenizer.add_tokens(
            [AddedToken(tag, lstrip=True, normalized=False) for tag in tags]
            + [AddedToken(_speaker_token(voice), normalized=False) for voice in voices]
        )
        size = self._first_text_id + self.tokenizer.get_vocab_size()
        self.lm.resize_token_embeddings(size, mean_resizing=False)
        return added > 0

    def prompt_ids(self, prompt: Prompt) -> list[int]:
        if voice := prompt.voice:
            text = self._text_ids(voice.text) + self._text_ids(prompt.text)
            return [*text, self._start_id, *voice.codes]
        speaker = [] if prompt.speaker is None else [self._speaker_id(prompt.speaker, prompt.id)]
        return [*speaker, *self._text_ids(prompt.text), self._start_id]

    def _text_ids(self, text: str) -> list[int]:
        return [self._first_text_id + token for token in self.tokenizer.encode(text).ids]

    def _speaker_id(self, speaker: str, prompt_id: str) -> int:
        if speaker in self._speaker_ids:
            return self._speaker_ids[speaker]
        added: int | None = self.tokenizer.token_to_id(_speaker_token(speaker))
        if added is None:
            raise InputError(f"{prompt_id}: the model never heard speaker {speaker!r}")
        return self._first_text_id + added

    def code_ids(self, codes: Tensor) -> Tensor:
        return codes

    def embed(self, ids: Tensor) -> Tensor:
        return torch.embedding(self.lm.model.embed_tokens.weight, ids)

    def head(self) -> tuple[Tensor, Tensor | None]:
        return self.lm.lm_head.weight[: self.code_count + 1], None


def load(source: str, options: Mapping[str, Any], device: str) -> LlamaSpeechLM:
    return LlamaSpeechLM.load(fetch(source), device)


def _speaker_token(speaker: str) -> str:
    return f"<|speaker {speaker}|>"


def _train_tokenizer(texts: Iterable[str], size: int) -> Tokenizer:
    """Byte-level BPE, so that no text is unknown."""
    tokenizer = Tokenizer(BPE())
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()])
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = BpeTrainer(vocab_size=size, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer

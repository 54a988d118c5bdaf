"""The LLaMA speech model that the workflow builds: speaker token, text, then codes."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import torch
from tokenizers import AddedToken, Tokenizer, decoders, normalizers, pre_tokenizers
from tokenizers.models import BPE
from tokenizers.trainers import BpeTrainer
from torch import Tensor
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedModel

from preftts.data.records import Prompt
from preftts.errors import InputError
from preftts.models.settings import LlamaShape
from preftts.text.tags import plain_tags


class LlamaSpeechLM:
    """Ids run: codes, end, start of speech, speakers, text, then what was added later."""

    def __init__(self, module: LlamaForCausalLM, tokenizer: Tokenizer) -> None:
        self.module = module
        self.tokenizer = tokenizer
        self.end_class: int = module.config.to_dict()["eos_token_id"]
        self._start_id = self.end_class + 1
        speakers = module.config.speakers
        self._speaker_ids: dict[str, int] = {
            name: self._start_id + 1 + i for i, name in enumerate(speakers)
        }
        self._first_text_id: int = self._start_id + 1 + len(speakers)

    @classmethod
    def untrained(cls, shape: LlamaShape, prompts: Sequence[Prompt], codebook: Tensor) -> Self:
        """A model for these prompts' text and speakers, drawn from torch's global generator."""
        tokenizer = _train_tokenizer((prompt.text for prompt in prompts), shape.text_tokens)
        speakers = sorted({prompt.speaker for prompt in prompts if prompt.speaker is not None})
        codes = len(codebook)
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
        # Codes that sound alike start alike, which a small corpus could not teach.
        projected = (codebook - codebook.mean(0)) @ torch.randn(codebook.shape[1], shape.width)
        projected *= config.initializer_range / projected.std()
        with torch.no_grad():
            module.model.embed_tokens.weight[:codes] = projected
            module.lm_head.weight[:codes] = projected
        return cls(module.eval(), tokenizer)

    @classmethod
    def load(cls, folder: Path, device: str = "cpu") -> Self:
        module = LlamaForCausalLM.from_pretrained(folder, dtype=torch.float32, device_map=device)
        return cls(module, Tokenizer.from_file(str(folder / "tokenizer.json")))

    def save(self, folder: Path) -> None:
        self.module.save_pretrained(folder)
        self.tokenizer.save(str(folder / "tokenizer.json"))

    def learn_names(self, prompts: Sequence[Prompt]) -> None:
        tags = sorted({tag for prompt in prompts for tag in plain_tags(prompt.text)})
        voices = sorted({p.speaker for p in prompts if p.speaker} - set(self._speaker_ids))
        self.tokenizer.add_tokens(
            [AddedToken(tag, lstrip=True, normalized=False) for tag in tags]
            + [AddedToken(_speaker_token(voice), normalized=False) for voice in voices]
        )
        size = self._first_text_id + self.tokenizer.get_vocab_size()
        self.module.resize_token_embeddings(size, mean_resizing=False)

    @property
    def backbone(self) -> PreTrainedModel:
        layers: PreTrainedModel = self.module.model
        return layers

    def prompt_ids(self, prompt: Prompt) -> list[int]:
        speaker = [] if prompt.speaker is None else [self._speaker_id(prompt.speaker, prompt.id)]
        text = [self._first_text_id + token for token in self.tokenizer.encode(prompt.text).ids]
        return [*speaker, *text, self._start_id]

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
        return torch.embedding(self.module.model.embed_tokens.weight, ids)

    def head(self) -> tuple[Tensor, Tensor | None]:
        return self.module.lm_head.weight[: self.end_class + 1], None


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

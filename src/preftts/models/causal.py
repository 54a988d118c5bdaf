"""Any transformers causal LM that spells a single codebook's codes as tokens."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer

from preftts.common.errors import InputError
from preftts.common.weights import fetch, from_pretrained, part_from_pretrained
from preftts.data.records import Prompt
from preftts.models.lm.descriptions import DESCRIPTIONS, copy_descriptions
from preftts.models.lm.text_tokens import add_tokens, is_one_token, tags_of
from preftts.models.protocols import SpeechLM
from preftts.models.registry import parse_options
from preftts.text.tags import plain_tags

TEXT = "{text}"
CHAT_DATE = "26 Jul 2024"  # Llama 3.2's chat template would write today's
LLASA = {
    "template": "Convert the text to speech:"
    "<|TEXT_UNDERSTANDING_START|>{text}<|TEXT_UNDERSTANDING_END|>",
    "reply": "<|SPEECH_GENERATION_START|>",
    "code_token": "<|s_{}|>",
    "end_token": "<|SPEECH_GENERATION_END|>",
    "context": 2048,
}
NEUTTS = {
    "template": "user: Convert the text to speech:<|TEXT_PROMPT_START|>{text}<|TEXT_PROMPT_END|>"
    "\nassistant:<|SPEECH_GENERATION_START|>",
    "code_token": "<|speech_{}|>",
    "end_token": "<|SPEECH_GENERATION_END|>",
    "context": 2048,
    "min_tokens": 50,
    "phonemes": "en-us",
}


@dataclass(frozen=True)
class Template:
    template: str  # the voice prompt's codes follow it
    code_token: str
    end_token: str
    reply: str | None = None  # if given, `template` is a chat's user turn and this opens the reply
    phonemes: str | None = None  # an eSpeak language
    min_tokens: int = 0
    context: int | None = None
    plain_tags: Sequence[str] = ()  # tags that the model reads as ordinary text

    def __post_init__(self) -> None:
        if TEXT not in self.template or "{}" not in self.code_token:
            raise ValueError(f"template needs {TEXT} in it, and code_token needs {{}}")


class CausalSpeechLM(SpeechLM):
    def __init__(self, source: str, template: Template, device: str) -> None:
        self.template = template
        self.folder = fetch(source, DESCRIPTIONS)
        self.tokenizer = part_from_pretrained(AutoTokenizer, source)
        vocabulary = self.tokenizer.get_vocab()
        spelt = (template.code_token.replace("{}", str(code)) for code in count())
        code_ids = [vocabulary[token] for token in takewhile(vocabulary.__contains__, spelt)]
        if not code_ids or template.end_token not in vocabulary:
            lacking = template.end_token if code_ids else template.code_token.replace("{}", "0")
            raise InputError(f"the tokenizer of {source} has no token {lacking}")
        self.lm = from_pretrained(AutoModelForCausalLM, source).to(device)
        self.module, self.backbone, self.code_count = self.lm, self.lm.base_model, len(code_ids)
        self._class_ids = torch.tensor([*code_ids, vocabulary[template.end_token]])
        self._copies: dict[torch.device, Tensor] = {}
        added = self.tokenizer.added_tokens_decoder.items()
        self._controls = {n for n, token in added if not plain_tags(token.content)}
        self._controls.update(self.tokenizer.all_special_ids[:3])  # such as <s>, which is no tag
        self._phonemise = None
        if template.phonemes:
            from preftts.text.phonemes import Phonemiser

            self._phonemise = Phonemiser(template.phonemes)

    def prompt_ids(self, prompt: Prompt) -> list[int]:
        template, voice = self.template, prompt.voice
        if voice and not voice.text:
            raise InputError(f"{prompt.id}: this model needs prompt_text with prompt_audio")
        texts = [voice.text, prompt.text] if voice else [prompt.text]
        for text in texts:
            tokens = self.tokenizer.encode(text, add_special_tokens=False)
            if controls := self._controls.intersection(tokens):
                token = self.tokenizer.convert_ids_to_tokens(min(controls))
                raise InputError(f"{prompt.id}: the text holds the model's control token {token}")
        text = " ".join(map(self._phonemise, texts) if self._phonemise else texts)
        filled = template.template.replace(TEXT, text)
        if template.reply is not None:
            chat = [
                {"role": "user", "content": filled},
                {"role": "assistant", "content": template.reply},
            ]
            filled = self.tokenizer.apply_chat_template(
                chat, tokenize=False, continue_final_message=True, date_string=CHAT_DATE
            )
        ids: list[int] = self.tokenizer.encode(filled, add_special_tokens=template.reply is None)
        return ids + (self._class_ids[list(voice.codes)].tolist() if voice else [])

    def length_limits(self, prompt: Prompt) -> tuple[int, int]:
        context = self.template.context or self.lm.config.max_position_embeddings
        room = context - len(self.prompt_ids(prompt))
        if room <= self.template.min_tokens:
            raise InputError(f"{prompt.id}: the text and voice prompt fill all {context} positions")
        return self.template.min_tokens, room

    def knows_tag(self, spelling: str) -> bool:
        return spelling in self.template.plain_tags or is_one_token(self.tokenizer, spelling)

    def learn_names(self, prompts: Sequence[Prompt]) -> bool:
        return add_tokens(
            self.tokenizer, self.lm, [t for t in tags_of(prompts) if not self.knows_tag(t)]
        )

    def code_ids(self, codes: Tensor) -> Tensor:
        return self._class_ids_on(codes.device)[codes]

    @torch.inference_mode(False)  # a copy made while sampling may later serve training
    def _class_ids_on(self, device: torch.device) -> Tensor:
        if device not in self._copies:
            self._copies[device] = self._class_ids.to(device)
        return self._copies[device]

    def embed(self, ids: Tensor) -> Tensor:
        embedded: Tensor = self.lm.get_input_embeddings()(ids)
        return embedded

    def head(self) -> tuple[Tensor, Tensor | None]:
        layer = self.lm.get_output_embeddings()
        rows = self._class_ids_on(layer.weight.device)
        return layer.weight[rows], None if layer.bias is None else layer.bias[rows]

    def save(self, folder: Path) -> None:
        self.lm.save_pretrained(folder)
        copy_descriptions(self.folder, folder, self.tokenizer, self.lm.config.vocab_size)


def load(source: str, options: Mapping[str, Any], device: str) -> CausalSpeechLM:
    return CausalSpeechLM(source, parse_options(Template, options), device)


def load_llasa(source: str, options: Mapping[str, Any], device: str) -> CausalSpeechLM:
    return load(source, {**LLASA, **options}, device)


def load_neutts(source: str, options: Mapping[str, Any], device: str) -> CausalSpeechLM:
    return load(source, {**NEUTTS, **options}, device)

"""The language models of CosyVoice2 and CosyVoice3, read from their released folders."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from transformers import AutoTokenizer, Qwen2Config, Qwen2ForCausalLM
from transformers.initialization import no_init_weights

from preftts.common.errors import InputError
from preftts.common.weights import fetch, load_weights, part_from_pretrained, read_state
from preftts.data.records import Prompt
from preftts.models.lm import cosyvoice_tokens
from preftts.models.lm.descriptions import copy_descriptions
from preftts.models.lm.text_tokens import add_tokens, is_one_token, tags_of
from preftts.models.protocols import SpeechLM
from preftts.models.registry import parse_options
from preftts.text.tags import INSTRUCTION_END

WEIGHTS, QWEN = "llm.pt", "CosyVoice-BlankEN"
MIN_RATIO, MAX_RATIO = 2, 20  # codes per token of the text


@dataclass(frozen=True)
class Options:
    cross_lingual: bool = False  # the voice prompt reaches the audio decoder alone


@dataclass(frozen=True)
class Layout:
    """A prompt as upstream's `inference` takes it."""

    prompt_text: str
    text: str
    prompt_codes: Sequence[int]


class CosyVoice2(SpeechLM):
    """Input ids run: text, the speech table, then the table of the start and task markers."""

    special_tokens: ClassVar[list[str]] = cosyvoice_tokens.COSYVOICE2
    stop_classes: ClassVar[int] = 3
    has_marker_table: ClassVar[bool] = True  # and a bias on the head
    instruction: ClassVar[str] = ""

    def __init__(self, source: str, options: Mapping[str, Any], device: str) -> None:
        self.options = parse_options(Options, options)
        self.folder = fetch(source, [WEIGHTS, f"{QWEN}/*.json", f"{QWEN}/*.txt"])
        for name in (WEIGHTS, f"{QWEN}/config.json"):
            if not (self.folder / name).is_file():
                raise InputError(f"{source} is not a CosyVoice folder: it has no {name}")
        state = read_state(path := self.folder / WEIGHTS)
        if "speech_embedding.weight" not in state:
            raise InputError(f"{path} lacks the weight speech_embedding.weight")
        if ("llm_embedding.weight" in state) != self.has_marker_table:
            other = "cosyvoice3" if self.has_marker_table else "cosyvoice2"
            raise InputError(f"{path} has the layout of {other}: write {other}:{source}")
        self.tokenizer = part_from_pretrained(AutoTokenizer, str(self.folder / QWEN))
        self.tokenizer.add_tokens(self.special_tokens, special_tokens=True)
        config = part_from_pretrained(Qwen2Config, str(self.folder / QWEN), dtype=torch.float32)
        classes, width = len(state["speech_embedding.weight"]), config.hidden_size
        with no_init_weights():
            self.qwen = Qwen2ForCausalLM(config)
        self.qwen.tie_weights()
        self.speech_table = nn.Embedding(classes, width)
        self.decoder = nn.Linear(width, classes, bias=self.has_marker_table)
        self.markers = nn.Embedding(2, width) if self.has_marker_table else None
        parts = {
            "llm_embedding": self.markers,
            "llm": nn.ModuleDict({"model": self.qwen}),
            "llm_decoder": self.decoder,
            "speech_embedding": self.speech_table,
        }
        self.module = nn.ModuleDict({name: part for name, part in parts.items() if part})
        load_weights(self.module, state, path)
        self.module.to(device).eval()
        self.backbone, self.code_count = self.qwen.model, classes - self.stop_classes

    @property
    def _marker_rows(self) -> tuple[int, int]:
        """The start and task markers, counted from the speech table's first row."""
        return self.speech_table.num_embeddings, self.speech_table.num_embeddings + 1

    def layout(self, prompt: Prompt) -> Layout:
        """Instruct mode if the text has an instruction; else zero-shot if the voice has a text."""
        instruction, end, text = prompt.text.rpartition(INSTRUCTION_END)
        voice = prompt.voice
        if end or not (voice and voice.text) or self.options.cross_lingual:
            return Layout(instruction + end or self.instruction, text, [])
        return Layout(self.instruction + voice.text, text, voice.codes)

    def _tokens(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text))

    def prompt_ids(self, prompt: Prompt) -> list[int]:
        layout, first = self.layout(prompt), self.qwen.config.vocab_size
        start, task = (first + row for row in self._marker_rows)
        text = self._tokens(layout.prompt_text) + self._tokens(layout.text)
        return [start, *text, task, *(first + code for code in layout.prompt_codes)]

    def length_limits(self, prompt: Prompt) -> tuple[int, int]:
        tokens = len(self._tokens(self.layout(prompt).text))
        if not tokens:
            raise InputError(f"{prompt.id}: there is no text to speak")
        return MIN_RATIO * tokens, MAX_RATIO * tokens

    def knows_tag(self, spelling: str) -> bool:
        return is_one_token(self.tokenizer, spelling)

    def learn_names(self, prompts: Sequence[Prompt]) -> bool:
        return add_tokens(
            self.tokenizer, self.qwen, [t for t in tags_of(prompts) if not self.knows_tag(t)]
        )

    def code_ids(self, codes: Tensor) -> Tensor:
        first: int = self.qwen.config.vocab_size
        return codes + first

    def embed(self, ids: Tensor) -> Tensor:
        embedded, first = None, 0
        for table in filter(None, (self.qwen.model.embed_tokens, self.speech_table, self.markers)):
            rows: Tensor = table((ids - first).clamp(0, table.num_embeddings - 1))
            embedded = rows if embedded is None else rows.where(ids[..., None] >= first, embedded)
            first += table.num_embeddings
        assert embedded is not None
        return embedded

    def head(self) -> tuple[Tensor, Tensor | None]:
        return self.decoder.weight, self.decoder.bias

    def save(self, folder: Path) -> None:
        copy_descriptions(
            self.folder / QWEN, folder / QWEN, self.tokenizer, self.qwen.config.vocab_size
        )
        torch.save(self.module.state_dict(), folder / WEIGHTS)

    def export(self, folder: Path, source: str) -> None:
        released = fetch(source)
        replaced = shutil.ignore_patterns(
            ".*", WEIGHTS, QWEN, "vllm"
        )  # vllm caches the old weights
        shutil.copytree(released, folder, ignore=replaced, copy_function=shutil.copyfile)
        # Upstream reads these before llm.pt overwrites them, so their shapes must agree.
        self.qwen.save_pretrained(folder / QWEN)
        self.save(folder)


class CosyVoice3(CosyVoice2):
    """Its markers are rows of the speech table, and its text always has an instruction."""

    special_tokens: ClassVar[list[str]] = cosyvoice_tokens.COSYVOICE3
    stop_classes: ClassVar[int] = 200
    has_marker_table: ClassVar[bool] = False
    instruction: ClassVar[str] = f"You are a helpful assistant.{INSTRUCTION_END}"

    @property
    def end_class(self) -> int:
        return self.code_count + 1

    @property
    def _marker_rows(self) -> tuple[int, int]:
        return self.code_count, self.code_count + 2

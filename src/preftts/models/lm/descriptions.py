"""A transformers folder's configuration and tokenizer, copied with as few changes as can be.

What transformers 5 writes itself, version 4 refuses or misreads, and upstream code still pins 4.
"""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from transformers import PreTrainedTokenizerBase

DESCRIPTIONS = ("*.json", "*.txt", "*.jinja", "*.model")
TOKEN_FLAGS = ("content", "single_word", "lstrip", "rstrip", "normalized", "special")


def copy_descriptions(
    source: Path, folder: Path, tokenizer: PreTrainedTokenizerBase, vocab_size: int
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path in (path for pattern in DESCRIPTIONS for path in source.glob(pattern)):
        if not path.name.endswith(".index.json"):
            shutil.copyfile(path, folder / path.name)
    added = {
        number: {flag: getattr(token, flag) for flag in TOKEN_FLAGS}
        for number, token in sorted(tokenizer.added_tokens_decoder.items())
    }
    edits: dict[str, Callable[[], dict[str, Any]]] = {
        "config.json": lambda: {"vocab_size": vocab_size},
        "tokenizer_config.json": lambda: {"added_tokens_decoder": added},
        "tokenizer.json": lambda: {"added_tokens": [{"id": n} | t for n, t in added.items()]},
    }
    for name, edit in edits.items():
        if (path := folder / name).exists():
            edited = json.loads(path.read_bytes()) | edit()
            path.write_text(json.dumps(edited, ensure_ascii=False, indent=1), "utf-8")

"""One spelling for a reference and a transcript that say the same thing."""

import re
import unicodedata
from functools import cache
from typing import Any

from preftts.errors import InputError
from preftts.text.numbers import spell_numbers

INSTRUCTION_END = "<|endofprompt|>"
LANGUAGE_ALIASES = dict.fromkeys(("eng", "english"), "en") | dict.fromkeys(
    ("zho", "cmn", "chinese", "mandarin"), "zh"
)
HAN = "\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_HAN_CHARACTER = re.compile(f"[{HAN}]")
_TAG = re.compile(r"\[[a-z][\w-]*\]|</?[a-z][\w-]*>")
_APOSTROPHE = re.compile("['\u2019\u02bc]")
_WORD = re.compile(f"[{HAN}]|[^\\s{HAN}]+")


def language_code(language: str) -> str:
    """`en` for `EN`, `en-US` and `English`. A mistyped code would quietly change the scores."""
    code = re.split("[-_]", unicodedata.normalize("NFKC", language).strip().lower())[0]
    code = LANGUAGE_ALIASES.get(code, code)
    if not re.fullmatch("[a-z]{2,3}", code):
        raise InputError(f"language must be a code such as en or zh-CN, not {language!r}")
    return code


def guess_language(text: str) -> str:
    return "zh" if _HAN_CHARACTER.search(text) else "en"


def normalise(text: str, language: str | None = None) -> str:
    """The spoken words in lower case, without an instruction prefix, tags or punctuation."""
    text = unicodedata.normalize("NFKC", text).lower().rpartition(INSTRUCTION_END)[2]
    language = language_code(language) if language else guess_language(text)
    text = _APOSTROPHE.sub("", _TAG.sub("", text))
    if language == "zh":
        text = _simplifier().convert(text)
    text = spell_numbers(text, language)
    return " ".join("".join(map(_letter_or_space, text)).split())


def words(normalised: str) -> list[str]:
    """Words between spaces; each Chinese character counts as one."""
    return _WORD.findall(normalised)


@cache
def _letter_or_space(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf":  # soft hyphens and joiners sit inside words
        return ""
    return character if category[0] in "LMN" else " "


@cache
def _simplifier() -> Any:
    import opencc  # its dictionaries are only worth loading for Chinese

    return opencc.OpenCC("t2s")

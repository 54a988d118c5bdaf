"""One spelling for a reference and a transcript that say the same thing."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

from preftts.errors import InputError
from preftts.text.numbers import spell_numbers
from preftts.text.tags import DEFAULT_TAGS, INSTRUCTION_END, STANDARD_TAG

LANGUAGE_ALIASES = dict.fromkeys(("eng", "english"), "en") | dict.fromkeys(
    ("zho", "cmn", "chinese", "mandarin"), "zh"
)
HAN = "\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_HAN_CHARACTER = re.compile(f"[{HAN}]")
_APOSTROPHE = re.compile("['\u2019\u02bc]")
_NOT_A_LETTER = re.compile(r"[^\w ]|_")
_WORD = re.compile(f"[{HAN}]|[^\\s{HAN}]+")


@lru_cache
def language_code(language: str) -> str:
    """`en` for `EN`, `en-US` and `English`. A mistyped code would quietly change the scores."""
    code = re.split("[-_]", unicodedata.normalize("NFKC", language).strip().lower())[0]
    code = LANGUAGE_ALIASES.get(code, code)
    if not re.fullmatch("[a-z]{2,3}", code):
        raise InputError(f"language must be a code such as en or zh-CN, not {language!r}")
    return code


def language_of(text: str, language: str | None) -> str:
    """The given language's code, or else a guess."""
    if language:
        return language_code(language)
    return "zh" if _HAN_CHARACTER.search(text.rpartition(INSTRUCTION_END)[2]) else "en"


@lru_cache(maxsize=2**16)
def is_han(word: str) -> bool:
    return bool(_HAN_CHARACTER.match(word))


def normalise(text: str, language: str | None = None) -> str:
    """The spoken words in lower case, without an instruction prefix, tags or punctuation."""
    text = STANDARD_TAG.sub("", DEFAULT_TAGS.standardise(text))
    text = unicodedata.normalize("NFKC", text).lower().rpartition(INSTRUCTION_END)[2]
    language = language_of(text, language)
    text = _APOSTROPHE.sub("", text)
    if language == "zh":
        text = _simplifier().convert(text)
    text = spell_numbers(text, language)
    return " ".join(_NOT_A_LETTER.sub(lambda found: _letter_or_space(found[0]), text).split())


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

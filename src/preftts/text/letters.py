"""One spelling for letters that sound the same, and the words that they make."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

UNNAMED = "und"  # Latin text of no given language: read as English, but its accents are kept
CHINESE = ("zh", "yue")
HAN = "\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_HAN_CHARACTER = re.compile(f"[{HAN}]")
_WORD = re.compile(f"[{HAN}]|[^\\s{HAN}]+")
_APOSTROPHES = "'\u2019\u02bc"
# Marks that writers add or leave out at will: Hebrew and Arabic vowels, and the stretching stroke.
_OPTIONAL_MARK = re.compile("[\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u0652\u0670\u06d6-\u06ed]")
_STRESSED_CYRILLIC = re.compile("(?<=[\u0400-\u04ff])[\u0300\u0301]")
_SAME_LETTERS = {
    "\u0451": "\u0435",  # Russian yo is mostly written without its dots
    **dict.fromkeys("\u0623\u0625\u0671", "\u0627"),  # so is alef without its hamza
    "\u06cc": "\u064a",
    "\u06a9": "\u0643",  # the Persian keyboard's yeh and kaf
    "\u3007": "零",
    "œ": "oe",
    "ș": "ş",
    "ț": "ţ",
    "\u0130": "i",
}
_OWN_LETTERS = {
    "tr": {"I": "\u0131"},
    "az": {"I": "\u0131"},
    "be": {"\u0451": "\u0451"},
    "fr": {"æ": "ae"},
    "en": {"æ": "ae", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i"},
}
_KATAKANA, _KATAKANA_OFFSET = range(0x30A1, 0x30F7), 0x60


def has_han(text: str) -> bool:
    return bool(_HAN_CHARACTER.search(text))


@lru_cache(maxsize=2**16)
def is_han(word: str) -> bool:
    return bool(_HAN_CHARACTER.match(word))


def words(normalised: str) -> list[str]:
    """Words between spaces; each Chinese character counts as one."""
    return normalised.split() if normalised.isascii() else _WORD.findall(normalised)


def standard_forms(text: str, language: str) -> str:
    """The text without what differs only in print: widths, ligatures, traditional characters."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text)
    return simplified(text) if language in CHINESE else _STRESSED_CYRILLIC.sub("", text)


def fold(text: str, language: str) -> str:
    """Words in lower case with a space between them. A mark that changes the sound stays."""
    return " ".join(text.translate(_folding(language)).split())


def without_accents(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", text) if not "\u0300" <= c <= "\u036f")


def simplified(text: str) -> str:
    return str(_simplifier().convert(text))


class _Folding(dict[int, str]):
    """A table for `str.translate` that is filled as characters are met."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.same = _SAME_LETTERS | _OWN_LETTERS.get(language, {})

    def __missing__(self, code: int) -> str:
        self[code] = self._folded(chr(code))
        return self[code]

    def _folded(self, character: str) -> str:
        category = unicodedata.category(character)
        if character in _APOSTROPHES or category == "Cf":  # hyphenation points and joiners
            return ""
        if category[0] not in "LMN":
            return " "
        if _OPTIONAL_MARK.match(character):
            return ""
        if ord(character) in _KATAKANA:
            return chr(ord(character) - _KATAKANA_OFFSET)
        lower = self.same.get(character) or character.casefold()
        lower = self.same.get(lower, lower)
        if self.language == "en" and unicodedata.name(character, "").startswith("LATIN"):
            return without_accents(lower)
        return lower


_folding = cache(_Folding)


@cache
def _simplifier() -> Any:
    import opencc  # its dictionaries are only worth loading for Chinese

    return opencc.OpenCC("t2s")

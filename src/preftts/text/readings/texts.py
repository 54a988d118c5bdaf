"""A text's readings. Plain text has one, and is spared the scanner and its libraries."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from preftts.text.letters import CHINESE, UNNAMED, fold, standard_forms
from preftts.text.readings.slots import Slot
from preftts.text.readings.wordings import WORDINGS

if TYPE_CHECKING:
    from preftts.text.readings.scanner import Scanner

UNSPACED = (*CHINESE, "ja", "th", "lo", "km", "my")
_NOT_PLAIN = re.compile(r"[\d&+=@#§±\xd7÷%‰°$£¥฿\u20a0-\u20bf/]|\.[^\W\d]")
# NFKC would make 1½ into 11/2, and 5² into 52.
_RAISED = re.compile("[²³¼-¾\u2150-\u215e\u2212]")
_OTHER_DIGIT = re.compile(r"[^\D0-9]|[\u066a-\u066c]")
_ARABIC_SIGNS = {"\u066a": "%", "\u066b": ".", "\u066c": ","}


@lru_cache(maxsize=1024)  # a reference comes once for each of its candidates
def read(text: str, language: str) -> tuple[Slot, ...]:
    if not text.isascii():
        text = standard_forms(_RAISED.sub(_lowered, text), language)
    if not _NOT_PLAIN.search(text):
        folded = fold(text, language)
        if language in UNSPACED or _variant_words(language).isdisjoint(folded.split()):
            return (Slot((folded,), is_plain=True),)
    return tuple(_scanner(language).slots(_OTHER_DIGIT.sub(_ascii_digit, text)))


def first_reading(text: str, language: str) -> str:
    slots = read(text, language)
    if language in UNSPACED:
        return "".join(
            s.readings[0] if s.is_plain else s.readings[0].replace(" ", "") for s in slots
        )
    return " ".join(slot.readings[0] for slot in slots if slot.readings[0])


def _lowered(match: re.Match[str]) -> str:
    return {"²": "^2", "³": "^3", "\u2212": "-"}.get(match[0], " " + match[0])


def _ascii_digit(match: re.Match[str]) -> str:
    return _ARABIC_SIGNS.get(match[0]) or str(unicodedata.digit(match[0]))


@cache
def _variant_words(language: str) -> frozenset[str]:
    """The folded words that may have other readings."""
    if language in ("en", UNNAMED):
        from preftts.text.readings.english_words import variant_words

        return variant_words()
    abbreviations = WORDINGS[language].abbreviations if language in WORDINGS else {}
    return frozenset(fold(written, language).split()[0] for written in abbreviations)


@cache
def _scanner(language: str) -> Scanner:
    from preftts.text.readings.east_asian import Chinese, Japanese, Korean
    from preftts.text.readings.english import English
    from preftts.text.readings.reader import Reader
    from preftts.text.readings.scanner import Scanner

    readers = {"en": English, "zh": Chinese, "yue": Chinese, "ja": Japanese, "ko": Korean}
    spoken = "en" if language == UNNAMED else language
    return Scanner(readers.get(spoken, Reader)(spoken), language)

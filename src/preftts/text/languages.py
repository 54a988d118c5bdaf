"""Language codes, and what a text's script tells of its language."""

import re
import unicodedata
from collections import Counter
from functools import cache, lru_cache

from preftts.common.errors import InputError
from preftts.text.letters import UNNAMED, has_han
from preftts.text.tags import INSTRUCTION_END

LANGUAGE_ALIASES = dict.fromkeys(("eng", "english"), "en") | dict.fromkeys(
    ("zho", "cmn", "chinese", "mandarin"), "zh"
)
# The commonest language of each script, by the word that opens its letters' Unicode names.
SCRIPT_LANGUAGES = {
    "Latin": "en",
    "Han": "zh",
    "Kana": "ja",
    "Hangul": "ko",
    "Thai": "th",
    "Lao": "lo",
    "Khmer": "km",
    "Myanmar": "my",
    "Tibetan": "bo",
    "Greek": "el",
    "Cyrillic": "ru",
    "Armenian": "hy",
    "Georgian": "ka",
    "Hebrew": "he",
    "Arabic": "ar",
    "Ethiopic": "am",
    "Devanagari": "hi",
    "Bengali": "bn",
    "Gurmukhi": "pa",
    "Gujarati": "gu",
    "Oriya": "or",
    "Tamil": "ta",
    "Telugu": "te",
    "Kannada": "kn",
    "Malayalam": "ml",
    "Sinhala": "si",
}
OTHER_LANGUAGE = "mis"  # ISO 639's code for a language that it does not list
_SCRIPT_NAMES = {"Cjk": "Han", "Ideographic": "Han", "Hiragana": "Kana", "Katakana": "Kana"}
_SYLLABLE_SCRIPTS = ("Han", "Kana", "Hangul")
_KANA_OR_HANGUL = re.compile("[\u3041-\u3096\u30a1-\u30fa\uff66-\uff9d\uac00-\ud7a3]")


@lru_cache
def language_code(language: str) -> str:
    """`en` for `EN`, `en-US` and `English`. A mistyped code would quietly change the scores."""
    code = re.split("[-_]", unicodedata.normalize("NFKC", language).strip().lower())[0]
    code = LANGUAGE_ALIASES.get(code, code)
    if not re.fullmatch("[a-z]{2,3}", code):
        raise InputError(f"language must be a code such as en or zh-CN, not {language!r}")
    return code


@lru_cache
def standard_code(language: str) -> str:
    """One code for those that name the same language, such as `de` and `deu`."""
    code = language_code(language)
    if code in ("en", "zh", UNNAMED):  # the commonest need no tables loaded
        return code
    from babel.core import get_global

    code = str(get_global("language_aliases").get(code, code)).partition("_")[0]
    return "nb" if code == "no" else code


@cache
def letter_script(character: str) -> str | None:
    """None for what is not a letter of any one script."""
    letter = unicodedata.normalize("NFKC", character)[0]
    if unicodedata.category(letter) not in ("Ll", "Lu", "Lt", "Lo"):
        return None
    name = unicodedata.name(letter, "CJK").split()[0].title()
    return _SCRIPT_NAMES.get(name, name)


def script_of(text: str) -> str:
    """The script that most of the speech is written in. Han beside kana or Hangul is theirs."""
    text = text.rpartition(INSTRUCTION_END)[2]
    if text.isascii():
        return "Latin"
    counts: Counter[str] = Counter()
    for character, count in Counter(text).items():
        if script := letter_script(character):
            # Latin names and brands stand in texts of every script, so they weigh least.
            counts[script] += count * (
                6 if script in _SYLLABLE_SCRIPTS else 1 + (script != "Latin")
            )
    if owner := next((script for script in ("Kana", "Hangul") if script in counts), None):
        counts[owner] += counts.pop("Han", 0)
    return max(counts, key=counts.__getitem__, default="Latin")


def language_of(text: str, language: str | None) -> str:
    """The given language's code, or else that of the commonest language in the text's script."""
    if language:
        return standard_code(language)
    text = text.rpartition(INSTRUCTION_END)[2]
    if not text.isascii() and has_han(text) and not _KANA_OR_HANGUL.search(text):
        return "zh"
    return SCRIPT_LANGUAGES.get(script_of(text), OTHER_LANGUAGE)


def spelling_language(text: str, language: str | None) -> str:
    """As `language_of`, but Latin text of no given language may not be English."""
    code = language_of(text, language)
    return UNNAMED if code == "en" and not language else code

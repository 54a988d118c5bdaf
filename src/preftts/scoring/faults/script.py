"""What a text leads one to expect of its audio: syllables, tagged sounds and pauses."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from preftts.text.normalise import is_han, language_of, normalise, words
from preftts.text.tags import INSTRUCTION_END, STANDARD_TAG, find_tags, without_tags

WELL_COUNTED = ("en", "zh")
VOWELS = "aeiouyæøœıəɛɔаеиоуыэюяієәөүұαεηιουω"  # noqa: RUF001
ALPHABETS = ("LATIN", "CYRILLIC", "GREEK")
SYLLABARIES = ("HANGUL", "HIRAGANA", "KATAKANA", "ETHIOPIC")
# In a script that does not write its vowels as letters, and in digits that stay unread.
SYLLABLES_PER_LETTER, SYLLABLES_PER_DIGIT, SYLLABLES_PER_KANJI = 0.7, 2.5, 1.8

_VOWEL_RUN = re.compile(f"[{VOWELS}]+")
_SILENT_E = re.compile(
    r"(?:(?<=[aeiouy]l)|(?<=[^aeiouyl]))e(?=(?:ly|ments?|ful|less|ness)?$)"
    r"|(?:(?<=[aeiouyl]l)|(?<=[^aeiouytdl]))ed$|(?<=[^aeiouyscgxzhl])es$"
)
_HIATUS = re.compile(r"(?<![cst])i[ao]|[aeiouy]ing$|(?<![qg])ua")
_FINAL_TAG = re.compile(rf"{STANDARD_TAG.pattern}\W*$")
_ACRONYM = re.compile(r"(?<![A-Za-z])[A-Z]{2,5}(?![A-Za-z])")
_DRAWN_OUT = re.compile(r"([^\W\d])\1\1|[~\u301c]")
# An ellipsis, a dash, a line break, or a mark that ends a sentence or clause, with words after it.
_BREAK = re.compile(r"(?:\.\.|[\u2013\u2014\u3002\u0964\u061f!?;\n]|--|\s-\s|[.:]\W*\s)\W*\w")


@dataclass(frozen=True)
class Script:
    syllables: float
    is_well_counted: bool  # whether `syllables` is nearly exact in this language
    spelt_letters: int  # in acronyms, which may take a syllable each
    repeated_syllables: float  # in what the text says more than once
    sounds: int  # tags, and words that are written drawn out
    ends_in_tag: bool
    has_break: bool


@lru_cache(maxsize=1024)  # a text comes once for each of its candidates
def read_script(standardised: str, language: str | None) -> Script:
    text = standardised.rpartition(INSTRUCTION_END)[2]
    plain = unicodedata.normalize("NFKC", without_tags(text))
    language = language_of(plain, language)
    spoken = words(normalise(plain, language))
    counts = [_syllables(word, language) for word in spoken]
    return Script(
        syllables=sum(counts),
        is_well_counted=language in WELL_COUNTED,
        spelt_letters=0 if plain.isupper() else sum(map(len, _ACRONYM.findall(plain))),
        repeated_syllables=_repeated(spoken, counts),
        sounds=len(find_tags(text)) + len(_DRAWN_OUT.findall(plain)),
        ends_in_tag=bool(_FINAL_TAG.search(text)),
        has_break=bool(_BREAK.search(plain) or "\n" in text.strip()),
    )


def _syllables(word: str, language: str) -> float:
    if is_han(word):
        return SYLLABLES_PER_KANJI if language == "ja" else 1
    count, alphabetic = 0.0, ""
    for character in word:
        script = unicodedata.name(character, "").partition(" ")[0]
        if character.isdigit():
            count += SYLLABLES_PER_DIGIT
        elif script in ALPHABETS:
            alphabetic += unicodedata.normalize("NFD", character)[0]  # without its accent
        elif character.isalpha():
            count += 1 if script in SYLLABARIES else SYLLABLES_PER_LETTER
    return count + _alphabetic_syllables(alphabetic, language in WELL_COUNTED)


def _alphabetic_syllables(word: str, is_english: bool) -> int:
    if not _VOWEL_RUN.search(word):  # spelt out, and "double u" takes three
        return len(word) + 2 * word.count("w") if is_english else min(len(word), 1)
    if not is_english:
        return len(_VOWEL_RUN.findall(word))
    return max(1, len(_VOWEL_RUN.findall(_SILENT_E.sub("", word))) + len(_HIATUS.findall(word)))


def _repeated(spoken: list[str], counts: list[float]) -> float:
    """In words that follow themselves, or that stood earlier beside the same neighbour."""
    seen: set[tuple[str, str]] = set()
    repeats: set[int] = set()
    for place, pair in enumerate(pairwise(spoken)):
        if pair in seen or pair[0] == pair[1]:
            repeats |= {place, place + 1}
        seen.add(pair)
    return sum(counts[place] for place in repeats)

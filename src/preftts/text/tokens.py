"""What NV-CER counts: toned pinyin syllables, other words, and tags."""

import re
from bisect import bisect_left
from functools import cache, lru_cache
from itertools import accumulate, chain, groupby, pairwise

from preftts.text.alignment import carry, is_tag
from preftts.text.normalise import HAN, is_han, language_of, normalise, words
from preftts.text.tags import INSTRUCTION_END, STANDARD_TAG, find_tags

READ_AS_MANDARIN = ("zh", "en")  # Japanese and Cantonese read the same characters differently
# A letter or digit of a script that has spaces, or an apostrophe.
_IN_A_WORD = f"(?:[^\\W{HAN}]|['\u2019])"
_GAP = re.compile(f"(?<!{_IN_A_WORD})|(?!{_IN_A_WORD})")


@lru_cache(maxsize=1024)  # a reference comes once for each of its candidates
def nv_tokens(standardised: str, language: str) -> tuple[str, ...]:
    """The words are read as if there were no tags; a tag inside a word follows it."""
    return tuple(_tagged_words(standardised, language, language in READ_AS_MANDARIN))


def tagged_characters(standardised: str, language: str | None) -> list[str]:
    """What a character recogniser should write: the normalised text, each tag as one symbol."""
    symbols: list[str] = []
    for word in _tagged_words(standardised, language_of(standardised, language), pinyin=False):
        symbols += [" "] * (not is_han(word)) + ([word] if is_tag(word) else list(word))
    return symbols[symbols[:1] == [" "] :]


def _tagged_words(standardised: str, language: str, pinyin: bool) -> list[str]:
    text = standardised.rpartition(INSTRUCTION_END)[2]
    plain, places = _lift_tags(text)
    spoken = _words(plain, language)
    tokens = _pinyin(spoken) if pinyin else list(spoken)
    if not places:
        return tokens
    cuts = [0, *(_next_gap(plain, place) for place in places), len(plain)]
    parts = [_words(plain[start:end], language) for start, end in pairwise(cuts)]
    # A number cut off from its unit may be read in other words than the whole text has.
    slots = carry(list(accumulate(map(len, parts[:-1]))), [w for p in parts for w in p], spoken)
    for slot, name in reversed(list(zip(slots, find_tags(text), strict=True))):
        tokens.insert(slot, f"[{name}]")
    return tokens


@lru_cache(maxsize=1024)  # between their tags, a prompt's candidates mostly say the same
def _words(text: str, language: str) -> list[str]:
    return words(normalise(text, language))


def with_tags_of(tagged: str, transcript: str) -> str:
    """One recogniser's words with another's tags, each put at the nearest gap between words."""
    guide, places = _lift_tags(tagged)
    plain, _ = _lift_tags(transcript)
    gaps = _word_gaps(plain)
    slots = carry(places, [c.lower() for c in guide], [c.lower() for c in plain])
    for slot, name in reversed(list(zip(slots, find_tags(tagged), strict=True))):
        after = bisect_left(gaps, slot)
        gap = min(gaps[max(after - 1, 0) : after + 1], key=lambda gap: abs(gap - slot))
        plain = f"{plain[:gap]}[{name}]{plain[gap:]}"
    return plain


def _lift_tags(standardised: str) -> tuple[str, list[int]]:
    """The text without its tags, and where they stood in it."""
    parts = STANDARD_TAG.split(standardised)[::2]
    return "".join(parts), list(accumulate(map(len, parts[:-1])))


def _word_gaps(text: str) -> list[int]:
    return [gap.start() for gap in _GAP.finditer(text)]


def _next_gap(text: str, place: int) -> int:
    return next(_GAP.finditer(text, place)).start()


def _pinyin(spoken: list[str]) -> list[str]:
    """Characters are read in whole runs, whatever spaces or punctuation stood between them."""
    tokens: list[str] = []
    for chinese, run in groupby(spoken, is_han):
        if chinese:
            from pypinyin.seg.mmseg import seg  # its dictionaries take a while to load

            tokens += chain.from_iterable(map(_read, seg.cut("".join(run))))
        else:
            tokens += run
    return tokens


@cache
def _read(word: str) -> list[str]:
    from pypinyin import Style, lazy_pinyin

    return lazy_pinyin([word], Style.TONE3, neutral_tone_with_five=True)

"""What NV-CER counts: toned pinyin syllables, other words, and tags."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import accumulate, chain, groupby, pairwise

from preftts.text.alignment import carry, is_tag
from preftts.text.comparison import Reading, closest_readings, first_words, is_plain
from preftts.text.languages import spelling_language
from preftts.text.letters import HAN, UNNAMED, is_han
from preftts.text.normalise import untagged
from preftts.text.tags import INSTRUCTION_END, STANDARD_TAG, find_tags

READ_AS_MANDARIN = ("zh", "en", UNNAMED)  # Japanese and Cantonese read the characters otherwise
# A letter or digit of a script that has spaces, or an apostrophe.
_IN_A_WORD = f"(?:[^\\W{HAN}]|['\u2019])"
_FIRST_WITH_SOUND: dict[str, str] = {}
_GAP = re.compile(f"(?<!{_IN_A_WORD})|(?!{_IN_A_WORD})")


def nv_tokens(reference: str, transcript: str, language: str) -> list[Sequence[str]]:
    """Of two texts from `Tags.spoken`, read as if without tags. A tag inside a word follows it."""
    pinyin = language in READ_AS_MANDARIN
    said, heard = _plain_tokens(reference, language), _plain_tokens(transcript, language)
    if said is not None and heard is not None:
        return [said, heard]
    texts = (reference, transcript)
    sound = _homophones if pinyin else str
    readings = closest_readings(untagged(reference), untagged(transcript), language, sound)
    return [_with_tags(t, r, language, pinyin) for t, r in zip(texts, readings, strict=True)]


@lru_cache(maxsize=1024)  # a reference comes once for each of its candidates
def _plain_tokens(spoken: str, language: str) -> tuple[str, ...] | None:
    """None for a text with several readings."""
    if not is_plain(text := untagged(spoken), language):
        return None
    return tuple(_with_tags(spoken, _first(text, language), language, language in READ_AS_MANDARIN))


def tagged_characters(standardised: str, language: str | None) -> list[str]:
    """What a character recogniser should write: the normalised text, each tag as one symbol."""
    language = spelling_language(standardised, language)
    reading = _first(untagged(standardised), language)
    symbols: list[str] = []
    for word in _with_tags(standardised, reading, language, pinyin=False):
        symbols += [" "] * (not is_han(word)) + ([word] if is_tag(word) else list(word))
    return symbols[symbols[:1] == [" "] :]


def _first(text: str, language: str) -> Reading:
    spoken = _words(text, language)
    return Reading(spoken, range(len(spoken) + 1))


def _with_tags(spoken: str, reading: Reading, language: str, pinyin: bool) -> list[str]:
    text = spoken.rpartition(INSTRUCTION_END)[2]
    plain, places = _lift_tags(text)
    tokens = _pinyin(reading.words) if pinyin else list(reading.words)
    if not places:
        return tokens
    cuts = [0, *(_next_gap(plain, place) for place in places), len(plain)]
    parts = [_words(plain[start:end], language) for start, end in pairwise(cuts)]
    # A number cut off from its unit may be read in other words than the whole text has.
    ends = list(accumulate(map(len, parts[:-1])))
    gaps = carry(ends, [word for part in parts for word in part], _words(plain, language))
    for gap, name in reversed(list(zip(gaps, find_tags(text), strict=True))):
        tokens.insert(reading.gaps[gap], f"[{name}]")
    return tokens


# Between their tags, a prompt's candidates mostly say the same.
_words = lru_cache(maxsize=1024)(first_words)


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


def _homophones(letters: str) -> str:
    return letters if letters.isascii() else "".join(map(_homophone, letters))


@cache
def _homophone(letter: str) -> str:
    """One character for all that have the same usual reading."""
    return _FIRST_WITH_SOUND.setdefault(_read(letter)[0], letter) if is_han(letter) else letter

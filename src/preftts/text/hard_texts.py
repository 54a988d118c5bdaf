"""Texts that speech models tend to misread, made from ordinary ones."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from random import Random
from typing import Literal, get_args

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from preftts.text.letters import HAN, has_han
from preftts.text.tags import BRACKETED, INSTRUCTION_END

Kind = Literal["repeats", "twisters", "numbers", "mixed"]
KINDS: tuple[Kind, ...] = get_args(Kind)
TWISTED_WORDS = 4
WORDS_COMPARED = 2_000  # of a language's vocabulary, for each twister
_CLOSE_SET = f"{HAN}\u3041-\u30ff"  # scripts that are written without spaces
_UNIT = re.compile(
    rf"{BRACKETED.pattern}|[{_CLOSE_SET}]|(?:(?!{BRACKETED.pattern})[^\s{_CLOSE_SET}])+"
)


@dataclass(frozen=True)
class Sentence:
    text: str
    language: str

    @cached_property
    def words(self) -> list[tuple[int, int]]:
        """Their spans, without punctuation. Tags, numbers and an instruction are not words."""
        start = len("".join(self.text.rpartition(INSTRUCTION_END)[:2]))
        spans = []
        for unit in _UNIT.finditer(self.text, start):
            kinds = [unicodedata.category(character)[0] for character in unit[0]]
            letters = [unit.start() + n for n, kind in enumerate(kinds) if kind in "LM"]
            if letters and "N" not in kinds and not BRACKETED.fullmatch(unit[0]):
                spans.append((letters[0], letters[-1] + 1))
        return spans

    @property
    def space(self) -> str:
        return "" if re.search(f"[{_CLOSE_SET}]", self.text) else " "

    def phrase(self, rng: Random, most: int) -> tuple[str, int]:
        """Up to so many words that nothing but spaces parts, and where they end."""
        first = rng.randrange(len(self.words))
        start, end = self.words[first]
        for following, stop in self.words[first + 1 : first + rng.randint(1, most)]:
            if self.text[end:following].strip():
                break
            end = stop
        return self.text[start:end], end

    def with_inserted(self, place: int, parts: Sequence[str]) -> str:
        return self.text[:place] + "".join(self.space + part for part in parts) + self.text[place:]


class HardTexts:
    """Every word comes from the given sentences, so a small model has met them all."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.by_language = defaultdict(list)
        for sentence in sentences:
            self.by_language[sentence.language].append(sentence)

    def maker(self, kind: Kind) -> Callable[[Sentence, Random], str]:
        """What makes a text of this kind from a sentence that has words."""
        makers = {"repeats": _repeats, "twisters": self._twister, "numbers": _numbers}
        return makers.get(kind, self._mixed)

    def _twister(self, sentence: Sentence, rng: Random) -> str:
        """Words that sound like one of the sentence's follow it, twice in two orders."""
        start, end = rng.choice(sentence.words)
        word, vocabulary = sentence.text[start:end].lower(), self._vocabularies[sentence.language]
        some = rng.sample(vocabulary, min(len(vocabulary), WORDS_COMPARED))
        found = process.extract(
            _sound(word), list(map(_sound, some)), scorer=Levenshtein.normalized_similarity,
            limit=TWISTED_WORDS,
        )  # fmt: skip
        alike = [some[index] for *_, index in found]
        return sentence.with_inserted(
            end, [w for _ in range(2) for w in rng.sample(alike, len(alike))]
        )

    def _mixed(self, sentence: Sentence, rng: Random) -> str:
        language = rng.choice([name for name in self.by_language if name != sentence.language])
        guest = rng.choice(self.by_language[language])
        phrase, _ = guest.phrase(rng, 3 if guest.space else 6)
        return sentence.with_inserted(rng.choice(sentence.words)[1], [phrase])

    @cached_property
    def _vocabularies(self) -> dict[str, list[str]]:
        return {
            language: sorted({s.text[slice(*span)].lower() for s in own for span in s.words})
            for language, own in self.by_language.items()
        }


def _repeats(sentence: Sentence, rng: Random) -> str:
    phrase, end = sentence.phrase(rng, 3)
    return sentence.with_inserted(end, [phrase] * rng.randint(2, 4))


def _numbers(sentence: Sentence, rng: Random) -> str:
    digits = rng.choices("0123456789", k=3)
    forms = (
        str(rng.randrange(13, 100_000)),
        f"{rng.randrange(1, 1000)}.{rng.randrange(1, 10)}",
        f"{rng.randrange(2, 100)}%",
        " ".join(rng.choices(digits, k=rng.randint(4, 7))),  # few digits, so that they repeat
    )
    return sentence.with_inserted(rng.choice(sentence.words)[1], [rng.choice(forms)])


@cache
def _sound(word: str) -> str:
    """Toneless pinyin, or else the spelling."""
    from pypinyin import lazy_pinyin

    return "".join(lazy_pinyin(word)) if has_han(word) else word

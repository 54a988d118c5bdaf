"""Whole numbers in words, in every gender and case that CLDR's rules and num2words give."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property, lru_cache
from math import inf
from typing import Literal

from unicode_rbnf import RbnfEngine

Kind = Literal["cardinal", "ordinal", "year"]

# Belgium and Switzerland have their own tens, India its lakhs, and Serbian a second alphabet.
_CLDR_VARIANTS = {"fr": ("fr_BE", "fr_CH"), "sr": ("sr_Latn",), "pt": ("pt_PT",), "en": ("en_IN",)}
_CLDR_CODES = {"nb": "no"}
_NUM2WORDS_CODES = {"nb": "no", "kk": "kz"}
_NUM2WORDS_LIMITS = {"am": 10**6}  # from there on it may never return


class Numerals:
    def __init__(self, language: str) -> None:
        self.language = language
        self.spell = lru_cache(maxsize=4096)(self._spell)

    @cached_property
    def _engines(self) -> list[RbnfEngine]:
        own = _CLDR_CODES.get(self.language, self.language)
        codes = (own, *_CLDR_VARIANTS.get(self.language, ()))
        supported = RbnfEngine.get_supported_languages()
        return [RbnfEngine.for_language(code) for code in codes if code in supported]

    def _spell(self, number: int | Decimal, kind: Kind = "cardinal") -> list[str]:
        """Nothing, in a language that neither library has."""
        found = [*self._from_num2words(number, kind), *self._from_cldr(number, kind)]
        return list(dict.fromkeys(w for w in found if w and not any(map(str.isdigit, w))))

    def _from_cldr(self, number: int | Decimal, kind: Kind) -> Iterable[str]:
        for engine in self._engines:
            for name, rules in engine.rulesets.items():
                if not rules.is_private and _kind_of(name) == kind:
                    try:
                        yield engine.format_number(number, ruleset_names=[name]).text
                    except (
                        Exception
                    ):  # each language's rules fail in their own way past their range
                        continue

    def _from_num2words(self, number: int | Decimal, kind: Kind) -> list[str]:
        from num2words import CONVERTER_CLASSES, num2words

        code = _NUM2WORDS_CODES.get(self.language, self.language)
        if code not in CONVERTER_CLASSES or not 0 <= number < _NUM2WORDS_LIMITS.get(code, inf):
            return []
        if isinstance(number, Decimal):
            return []
        try:
            return [num2words(number, lang=code, to=kind)]
        except Exception:  # as above; many of its languages also have no ordinals
            return []

    def words_around_one(self, number: int | Decimal) -> list[str]:
        """What is said besides "one" in -1 or 1.1: the word for the sign or the point."""
        ones = "|".join(map(re.escape, sorted(self.spell(1), key=len, reverse=True)))
        pattern = f"(.+?)(?:{ones})" if number < 0 else f"(?:{ones})(.+?)(?:{ones})"
        found = (re.fullmatch(pattern, spoken) for spoken in self.spell(number))
        return [match[1].strip() for match in found if match][:1]


def _kind_of(ruleset: str) -> Kind | None:
    if not ruleset.startswith("spellout") or "financial" in ruleset or "days" in ruleset:
        return None
    return "ordinal" if "ordinal" in ruleset else "year" if "year" in ruleset else "cardinal"

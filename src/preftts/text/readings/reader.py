"""How any language reads each kind of written form. Subclasses add their own habits."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import groupby
from math import prod

from preftts.text.letters import fold, standard_forms
from preftts.text.readings.forms import MAX_DIGITS, Amount, Number
from preftts.text.readings.measures import (
    CURRENCIES,
    currency_names,
    locale_of,
    month_names,
    unit_forms,
)
from preftts.text.readings.numerals import Numerals
from preftts.text.readings.slots import MAX_READINGS, Slot, filled, phrases
from preftts.text.readings.wordings import WORDINGS, Wording, options

YEARS = range(1100, 2100)
MAX_DIGIT_READINGS = 64
TEMPERATURES = ("celsius", "fahrenheit", "degree")
# Where no word is known for a sign it stands for itself, so that it is never lost.
_BARE_SIGN = re.compile("\0(.)")
_DEGREES_FOLLOW = re.compile(r"(?:[到至~]-?[\d.]+)? ?[度摄도°]")
_AND = {"de": "und", "fr": "et", "es": "con|y", "it": "e", "pt": "e", "nl": "en"}


def bare(sign: str) -> str:
    return "".join(f"\0{character}" for character in sign)


class Reader:
    def __init__(self, language: str) -> None:
        self.language = language
        self.wording = WORDINGS.get(language, Wording())
        self.numerals = Numerals(language)

    def slot(self, readings: Iterable[str], loose: Iterable[str] = ()) -> Slot:
        exact = dict.fromkeys(map(self._folded, readings))
        vague = dict.fromkeys(r for r in map(self._folded, loose) if r not in exact)
        return Slot((*exact, *vague)[:MAX_READINGS], frozenset(vague))

    def _folded(self, reading: str) -> str:
        parts = _BARE_SIGN.split(standard_forms(reading, self.language))
        parts[::2] = (fold(part, self.language) for part in parts[::2])
        return " ".join(filter(None, parts))

    @cached_property
    def has_decimal_comma(self) -> bool:
        locale = locale_of(self.language)
        return locale is not None and locale.number_symbols["latn"]["decimal"] == ","

    @cached_property
    def points(self) -> list[str]:
        known = options(self.wording.point) + self.numerals.words_around_one(Decimal("1.1"))
        return [word for word in known if self._folded(word)] or [bare(".")]

    @cached_property
    def minuses(self) -> list[str]:
        known = options(self.wording.minus) + self.numerals.words_around_one(-1)
        return [word for word in known if self._folded(word)] or [bare("-")]

    def cardinals(self, number: int) -> list[str]:
        return self._with_variants(self.numerals.spell(number)) or [str(number)]

    def ordinals(self, number: int) -> list[str]:
        return self._with_variants(self.numerals.spell(number, "ordinal"))

    def _with_variants(self, spoken: list[str]) -> list[str]:
        others = [re.sub(*change, words) for change in self.wording.variants for words in spoken]
        return list(dict.fromkeys(spoken + others))

    def years(self, number: int) -> list[str]:
        return self.numerals.spell(number, "year") if number in YEARS else []

    def digit_names(self, digit: str) -> list[str]:
        extra = options(self.wording.zero) if digit == "0" else []
        return list(dict.fromkeys(self.cardinals(int(digit))[:1] + extra))

    def repeated(self, names: list[str], count: int) -> list[str]:
        """A run of one digit."""
        return [" ".join([name] * count) for name in names]

    def digits(self, written: str) -> list[str]:
        """One by one. A long row keeps to one name for each digit."""
        runs = [self.repeated(self.digit_names(d), len(list(run))) for d, run in groupby(written)]
        if prod(map(len, runs)) <= MAX_DIGIT_READINGS:
            return phrases(*runs)
        styles = range(max(map(len, runs)))
        return [" ".join(run[min(style, len(run) - 1)] for run in runs) for style in styles]

    def whole(self, written: str) -> list[str]:
        """As a quantity, unless it is too long for one or starts with a zero."""
        if len(written) > MAX_DIGITS:
            return self.digits(written)
        if len(written) > 1 and written.startswith("0"):
            zeros = written[: len(written) - len(written.lstrip("0"))]
            rest = self.cardinals(int(written)) if int(written) else [""]
            return self.digits(written) + phrases(self.digits(zeros), rest)
        return self.cardinals(int(written))

    def label(self, written: str) -> list[str]:
        """As the name of a room, a year or a telephone."""
        year = self.years(int(written)) if len(written) == 4 else []
        return year + self.digits(written)

    def quantity(self, number: Number) -> list[str]:
        whole = self.whole(number.whole or "0")
        if not number.decimals:
            return whole
        after = self.digits(number.decimals)
        if len(number.decimals) > 3 or len(number.whole) > MAX_DIGITS:
            return phrases(whole, self.points, after)
        # CLDR's own reading has the tenths and hundredths of Russian, but drops a final zero.
        own = [] if number.decimals.endswith("0") else self.numerals.spell(number.value)
        own = own if self.language in ("ru", "uk", "be") else []
        return phrases(whole, self.points, after + self.whole(number.decimals)) + own

    def amount(self, amount: Amount) -> Slot:
        exact, loose = self.figures(amount)
        signs = self.signs(amount)
        if amount.currency:
            exact, loose = self.money(amount, exact)
        elif amount.unit:
            patterns = self.unit_patterns(amount)
            inside = filled(patterns, phrases(signs, exact)) if amount.sign else []
            spoken = phrases(signs, filled(patterns, exact)) + inside
            return self.slot(spoken + self.other_measures(amount, exact))
        return self.slot(phrases(signs, exact), phrases(signs, loose))

    def figures(self, amount: Amount) -> tuple[list[str], list[str]]:
        """The exact and the loose readings of the number or range, without its sign and unit."""
        number, exact, loose = amount.number, self.quantity(amount.number), []
        if amount.end:
            to = options(self.wording.to) or [""]
            return phrases(exact, to, self.quantity(amount.end), self.scales(amount)), []
        if number.is_count and (amount.ordinal_mark or self.may_be_ordinal(amount)):
            ordinals = self.ordinals(int(number.whole))
            # A full stop may as well end a sentence, and Russian marks a cardinal's case alike.
            is_certain = amount.ordinal_mark.lstrip(".")[:1].isalpha()
            spoken = ordinals if is_certain else exact + ordinals
            exact = self._ending_as_marked(spoken, amount.ordinal_mark)
            exact = exact or phrases(self.quantity(number), amount.ordinal_mark)
        if amount.is_bare and number.is_digits and (len(number.whole) > 2 or amount.is_in_a_code):
            loose = self.label(number.whole)
        if amount.is_bare and " " in number.written:  # it may be two numbers
            loose = phrases(
                *(self.whole(g) + self.label(g) for g in re.findall(r"\d+", number.written))
            )
        if amount.is_bare and len(number.decimals) == 2 and 0 < len(number.whole) < 3:
            loose = self.clock(int(number.whole), int(number.decimals))
        return phrases(exact, self.scales(amount)), loose

    def _ending_as_marked(self, spoken: list[str], mark: str) -> list[str]:
        """The mark's last letter shows the gender or case, where any reading ends in it."""
        return [word for word in spoken if mark and word.endswith(mark[-1].lower())] or spoken

    def may_be_ordinal(self, amount: Amount) -> bool:
        """A day before its month, or a year in the languages that count years so."""
        after = amount.after.lstrip().lower()
        months = (name.lower() for names in month_names(self.language).values() for name in names)
        is_day = int(amount.number.whole) <= 31 and after.startswith(tuple(months))
        year_words = self.wording.year_words
        return amount.is_bare and (is_day or bool(year_words and re.match(year_words, after)))

    def scales(self, amount: Amount) -> list[str]:
        return [amount.scale]

    def signs(self, amount: Amount) -> list[str]:
        if amount.sign != "-":
            return self.symbol_names(amount.sign) if amount.sign else [""]
        is_cold = amount.unit in TEMPERATURES or _DEGREES_FOLLOW.match(amount.after)
        return self.minuses + (options(self.wording.below_zero) if is_cold else [])

    def unit_patterns(self, amount: Amount) -> list[str]:
        known = self.patterns_of(amount.unit, amount)
        symbol = amount.unit_symbol
        return known + ["{0} " + symbol] * symbol.isalpha() or ["{0} " + bare(symbol)]

    def patterns_of(self, unit: str, amount: Amount) -> list[str]:
        forms = unit_forms(unit, self.language).values()
        named = [form for form in forms if self._folded(form.format("")) not in ("", "c", "f")]
        return options(self.wording.units.get(unit, "")) + named

    def other_measures(self, amount: Amount, figures: list[str]) -> list[str]:
        """Readings that the unit's patterns cannot give."""
        return []

    def currency_patterns(self, amount: Amount) -> list[str]:
        patterns = []
        for code in CURRENCIES[amount.currency]:
            patterns += options(self.wording.units.get(code, ""))
            full, short = currency_names(code, self.language)
            patterns += ["{0} " + name for name in short + full]
        return patterns or ["{0} " + bare(amount.currency)]

    def money(self, amount: Amount, figures: list[str]) -> tuple[list[str], list[str]]:
        patterns, number = self.currency_patterns(amount), amount.number
        exact = filled(patterns, figures)
        if not amount.has_cents:
            return exact, []
        main = filled(patterns, self.whole(number.whole or "0"))
        if not int(number.decimals):
            return main + exact, []
        cents, names = self.cardinals(int(number.decimals)), options(self.wording.cents)
        joined = phrases(main, ["", *options(_AND.get(self.language, ""))], cents, ["", *names])
        return joined + exact, [] if int(number.whole or 0) or not names else phrases(cents, names)

    def hours(self, hour: int) -> list[str]:
        return self.cardinals(hour)

    def minutes(self, minute: int) -> list[str]:
        return self.cardinals(minute) + (self.digits(f"0{minute}") if minute < 10 else [])

    def clock(self, hour: int, minute: int) -> list[str]:
        wording, hours = self.wording, self.hours(hour)
        if not minute:
            return filled(options(wording.full_hour), hours) + phrases(hours, self.digits("00"))
        spoken = filled(options(wording.clock), hours, self.minutes(minute))
        parts = options(wording.hour_parts.get(minute, ""))
        return spoken + filled(parts, self.hours(hour % 12 or 12), self.hours(hour % 12 + 1))

    def time(self, hour: int, minute: int, second: int | None, marker: str) -> Slot:
        """`marker` is a word that follows and may be part of the reading, such as "Uhr"."""
        spoken = self.clock(hour, minute)
        if second is not None:
            spoken = phrases(spoken, self.minutes(second) + [""] * (not second))
        if not marker:
            return self.slot(spoken)
        return self.slot([s if marker.lower() in s.lower() else f"{s} {marker}" for s in spoken])

    def date(self, year: str, month: int, day: int) -> list[str]:
        """A date that names its month."""
        number = int(year)
        years = self.years(number) + self.whole(year)
        years += self.ordinals(number) if self.wording.year_words else []
        months = month_names(self.language).get(month, []) + self.ordinals(month)[:3]
        days = self.cardinals(day)[:2] + self.ordinals(day)
        return filled(options(self.wording.date), years, months, days)

    def fraction(self, above: int, below: int) -> list[str]:
        tops, parts = self.cardinals(above), self.ordinals(below) if below > 2 else []
        if self.language == "de":
            parts = [part + "l" for part in parts if part.endswith("te")]
        named = options(self.wording.fractions.get(f"{above}/{below}", ""))
        spoken = named + filled(options(self.wording.fraction), tops, self.cardinals(below))
        spoken += phrases(tops, parts or self.ordinals(below))
        return spoken or phrases(tops, bare("/"), self.cardinals(below))

    def slashed(self, whole: str, above: int, below: int) -> Slot:
        """Two numbers around a slash, after any whole number."""
        lead = phrases(self.whole(whole), ["", *self.symbol_names("&")]) if whole else [""]
        return self.slot(phrases(lead, self.fraction(above, below)))

    def symbol_names(self, symbol: str) -> list[str]:
        return options(self.wording.symbols.get(symbol, "")) or [bare(symbol)]

    def dash(self, may_be_silent: bool) -> list[str]:
        """What is said for one between two numbers."""
        to = options(self.wording.to)
        return [""] * (may_be_silent or not to) + to

    def word(self, word: str, before: str, after: str) -> Sequence[str]:
        """The other readings of a word, which may have full stops inside it."""
        known, key = self.wording.abbreviations, word.lower()
        return options(known.get(key) or known.get(key + after[:1], ""))

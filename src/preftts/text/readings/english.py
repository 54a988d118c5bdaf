"""How English reads numbers, money, dates and abbreviations."""

import re
from collections.abc import Sequence
from functools import cache

from preftts.text.readings import english_words
from preftts.text.readings.forms import Amount, Number
from preftts.text.readings.measures import CURRENCIES, currency_names, month_names, unit_forms
from preftts.text.readings.reader import YEARS, Reader
from preftts.text.readings.slots import Slot, filled, phrases
from preftts.text.readings.wordings import options

SCALES = {"k": "thousand|k|grand", "m": "million", "mn": "million", "b": "billion", "bn": "billion"}
_CURRENCY_NOUNS = {
    "USD": "dollar",
    "GBP": "pound",
    "EUR": "euro",
    "INR": "rupee",
    "RUB": "ruble",
    "CHF": "franc",
    "ILS": "shekel",
    "JPY": "yen",
    "CNY": "yuan",
    "KRW": "won",
    "THB": "baht",
}
_SAME_IN_THE_PLURAL = ("yen", "yuan", "won", "baht")
_SMALL_COINS = {"GBP": ("penny|p", "pence|p"), "INR": ("paisa", "paise")}
_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_MONTH_BEFORE = re.compile(rf"\b{_MONTH}\.? $", re.IGNORECASE)
_MONTH_AFTER = re.compile(rf" {_MONTH}\b", re.IGNORECASE)
_DECADE_AFTER = re.compile(r"(?:\b(?:the|his|her|my|their|early|mid|late)[ -]|['\u2019])$", re.I)
_NUMBERED = re.compile(r"\b(?:chapter|part|act|book|volume|war) $", re.IGNORECASE)


def _plural(phrase: str) -> str:
    if phrase.endswith("half"):
        return phrase[:-1] + "ves"
    return phrase[:-1] + "ies" if phrase.endswith("y") else phrase + "es"[phrase[-1] != "x" :]


def _with_a(spoken: list[str]) -> list[str]:
    """With "a hundred" beside "one hundred"."""
    return spoken + [
        "a" + words[3:] for words in spoken if re.match("one (hundred|thousand|.illion)", words)
    ]


@cache
def _british() -> dict[str, str]:
    return {american: british for british, american in english_words.spellings().items()}


class English(Reader):
    def cardinals(self, number: int) -> list[str]:
        spoken = _with_a(super().cardinals(number))
        if 1000 < number < 10000 and number % 1000 >= 100:
            rest = phrases(["", "and"], self.cardinals(number % 100)) if number % 100 else [""]
            spoken += phrases(self.cardinals(number // 100), "hundred", rest)
        return spoken if number else [*spoken, "nought"]

    def ordinals(self, number: int) -> list[str]:
        spoken = super().ordinals(number)
        return _with_a(spoken) + [w[4:] for w in spoken if re.fullmatch(r"one \w+th", w)]

    def years(self, number: int) -> list[str]:
        return super().years(number) + self._pairs(str(number)) if number in YEARS else []

    def _pairs(self, written: str) -> list[str]:
        """Such as "one fifty" and "nineteen oh five"."""
        if len(written) not in (3, 4) or written.endswith("000"):
            return []
        end = ["hundred"] if written.endswith("00") else self.whole(written[-2:])
        return phrases(self.whole(written[:-2]), end)

    def label(self, written: str) -> list[str]:
        return super().label(written) + self._pairs(written)

    def repeated(self, names: list[str], count: int) -> list[str]:
        word = {2: "double", 3: "triple"}.get(count)
        return super().repeated(names, count) + (phrases(word, names) if word else [])

    def quantity(self, number: Number) -> list[str]:
        spoken = super().quantity(number)
        if not number.decimals:
            return spoken
        if not number.whole.strip("0"):
            return spoken + phrases(["", "oh"], "point", self.digits(number.decimals))
        halves = phrases(self.whole(number.whole), "and a half")
        return spoken + (halves if number.decimals == "5" else [])

    def amount(self, amount: Amount) -> Slot:
        number, symbol = amount.number, amount.unit_symbol
        if symbol in ("s", "'s") and number.is_digits and number.is_count and not amount.end:
            return self._plural_number(amount)
        if symbol in ("¢", "p"):
            names = "cents|cent" if symbol == "¢" else "pence|p"
            return self.slot(phrases(self.signs(amount), self.figures(amount)[0], options(names)))
        slot = super().amount(amount)
        is_year = amount.is_bare and number.is_digits and len(number.whole) == 4
        if is_year and not amount.sign and (years := self.years(int(number.whole))):
            first = self.slot(years[:1]).readings[0]
            return slot._replace(readings=tuple(dict.fromkeys((first, *slot.readings))))
        return slot

    def _plural_number(self, amount: Amount) -> Slot:
        """A decade, or else seconds."""
        number = int(amount.number.whole)
        spoken = list(map(_plural, self.years(number) or self.cardinals(number)))
        spoken += [w.removeprefix("one ") for w in spoken if number in (100, 1000)]
        if amount.unit and number not in YEARS and not _DECADE_AFTER.search(amount.before):
            spoken += super().amount(amount).readings
        return self.slot(spoken)

    def figures(self, amount: Amount) -> tuple[list[str], list[str]]:
        number = amount.number
        if number.is_count and 0 < int(number.whole) <= 31 and not amount.end:
            days = self.ordinals(int(number.whole))
            if amount.is_bare or amount.ordinal_mark:
                days = days if amount.ordinal_mark else self.quantity(number) + days
                if _MONTH_BEFORE.search(amount.before):
                    return days + phrases("the", days[-1]), []
                if _MONTH_AFTER.match(amount.after):
                    return days + phrases(["", "the"], days[-1], ["", "of"]), []
        exact, loose = super().figures(amount)
        if number.written == "1" and (amount.scale or amount.unit or amount.currency):
            exact += phrases(["a", "an"], self.scales(amount)) if not amount.end else []
        return exact, loose

    def may_be_ordinal(self, amount: Amount) -> bool:
        return False  # days are read above

    def scales(self, amount: Amount) -> list[str]:
        return options(SCALES.get(amount.scale.lower(), amount.scale)) or [""]

    def _numbers_of_the_noun(self, amount: Amount) -> list[str]:
        """Plural categories. Before another noun a unit is singular, as in "a 5 km walk"."""
        if amount.number.written in ("1", "1.00") and not (amount.end or amount.scale):
            return ["one"]
        is_attribute = re.match(r"[ -][^\W\d]", amount.after) and re.search(
            r"\b(?:an?|the|this|that|my|your|his|her|its|our|their|each|every) (?:\w+ )?$",
            amount.before.lower(),
        )
        return ["other", "one"] if is_attribute else ["other"]

    def patterns_of(self, unit: str, amount: Amount) -> list[str]:
        forms = unit_forms(unit, "en")
        patterns = [forms[category] for category in self._numbers_of_the_noun(amount)]
        patterns += options(self.wording.units.get(unit, ""))
        respelt = (re.sub("[a-z]+", lambda w: _british().get(w[0], w[0]), p) for p in patterns)
        return [*patterns, *respelt]

    def other_measures(self, amount: Amount, figures: list[str]) -> list[str]:
        if amount.sign == "-" and amount.unit in ("celsius", "fahrenheit", "degree"):
            return phrases(filled(self.unit_patterns(amount), figures), "below zero")
        return phrases(self.signs(amount), figures, "million") if amount.unit_symbol == "m" else []

    def currency_patterns(self, amount: Amount) -> list[str]:
        names = []
        for code in CURRENCIES[amount.currency]:
            full, short = currency_names(code, "en")
            if noun := _CURRENCY_NOUNS.get(code):
                plural = noun if noun in _SAME_IN_THE_PLURAL else noun + "s"
                short = [
                    {"one": noun, "other": plural}[c] for c in self._numbers_of_the_noun(amount)
                ]
                full = [name for name in full if name.lower().endswith(tuple(short))]
            names += short + full
        return ["{0} " + name for name in names]

    def money(self, amount: Amount, figures: list[str]) -> tuple[list[str], list[str]]:
        exact, number = filled(self.currency_patterns(amount), figures), amount.number
        if not amount.has_cents:
            return exact, []
        whole, cents = Number(number.whole, number.whole or "0", ""), int(number.decimals)
        in_units = amount._replace(number=whole)
        main = filled(self.currency_patterns(in_units), self.figures(in_units)[0])
        if not cents:
            return main + exact, []
        coins = _SMALL_COINS.get(CURRENCIES[amount.currency][0], ("cent", "cents"))
        change = phrases(self.cardinals(cents), options(coins[cents > 1]))
        spoken = phrases(main, ["and", ""], change) + phrases(main, self.minutes(cents)) + exact
        if not int(whole.whole):
            return spoken, change
        return spoken, phrases(self.whole(whole.whole), self.whole(number.decimals))

    def minutes(self, minute: int) -> list[str]:
        return self.whole(f"{minute:02}")

    def clock(self, hour: int, minute: int) -> list[str]:
        spoken = super().clock(hour, minute)
        if not minute:
            return spoken + phrases(self.hours(hour), ["hundred"] * (hour > 12))
        if minute >= 60:
            return spoken
        count, words = (minute, ["past", "after"]) if minute < 30 else (60 - minute, ["to"])
        hours = self.hours((hour + (minute >= 30)) % 12 or 12)
        return spoken + phrases(self.cardinals(count), ["", "minutes"], words, hours)

    def date(self, year: str, month: int, day: int) -> list[str]:
        patterns = "{1} {2} {0}|{1} the {2} {0}|the {2} of {1} {0}|{2} of {1} {0}|{2} {1} {0}"
        years = self.years(int(year)) + self.whole(year) if year else [""]
        days = self.ordinals(day) + self.cardinals(day)
        return filled(options(patterns), years, month_names("en")[month], days)

    def fraction(self, above: int, below: int) -> list[str]:
        names = {2: ["half"], 4: ["quarter", "fourth"]}.get(below) or self.ordinals(below)
        if above == 1:
            spoken = phrases(["one", "a", "an"], names) + ["half", "half a"] * (below == 2)
        else:
            spoken = phrases(self.cardinals(above), map(_plural, names))
        ratios = options(self.wording.fraction)
        return spoken + filled(ratios, self.cardinals(above), self.cardinals(below))

    def slashed(self, whole: str, above: int, below: int) -> Slot:
        slot = super().slashed(whole, above, below)
        if whole:
            return slot
        days = [(m, d) for m, d in ((above, below), (below, above)) if 0 < m <= 12 and 0 < d <= 31]
        loose = [spoken for month, day in days for spoken in self.date("", month, day)]
        if above >= below or below > 10:  # as in 24/7 and 9/11
            loose += phrases(self.cardinals(above), self.cardinals(below))
        return self.slot(slot.readings, loose)

    def word(self, word: str, before: str, after: str) -> Sequence[str]:
        key = word.lower()
        if key in english_words.TITLE_OR_STREET:
            return _title_or_street(english_words.TITLE_OR_STREET[key], before, after)
        if (
            key in english_words.ROMAN
            and word.isupper()
            and (len(key) > 1 or _NUMBERED.search(before))
        ):
            return self.cardinals(english_words.ROMAN[key]) + phrases(
                ["the", ""], self.ordinals(english_words.ROMAN[key])
            )
        if key == "no" and re.match(r"\. ?\d|\d", after):
            return ["number"]
        if key in english_words.WITH_A_FULL_STOP:
            is_short = word[0].isupper() and re.match(r"\.| \d", after)
            return options(english_words.WITH_A_FULL_STOP[key]) if is_short else []
        return options(
            english_words.ABBREVIATIONS.get(key) or english_words.spellings().get(key, "")
        )


def _title_or_street(meanings: tuple[str, str], before: str, after: str) -> Sequence[str]:
    """A title stands before a name, and a street after one. Capitals show where the name is."""
    name_before = bool(re.search(r"\b[A-Z0-9]\w* $", before))
    name_after = bool(re.match(r"\.? ?[A-Z]", after))
    return meanings if name_before == name_after else [meanings[name_before]]

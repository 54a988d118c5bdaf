"""Chinese, Japanese and Korean, which count in ten thousands and date from the year down."""

import re

from preftts.text.readings.forms import Amount, Number
from preftts.text.readings.reader import Reader
from preftts.text.readings.slots import Slot, filled, phrases
from preftts.text.readings.wordings import options

_MYRIADS = {"万": 10**4, "만": 10**4, "亿": 10**8, "億": 10**8, "억": 10**8}
# A number before one of these is a quantity, and is never read digit by digit.
_COUNTER = re.compile(" ?[个個元块円人名岁歳次回件张本枚米斤天万亿億개명원살]")
_LEADING_TWO = re.compile("(?<![十二])二(?=[百千])|(?<![十零百千])二(?=[万亿])")


class EastAsian(Reader):
    def years(self, number: int) -> list[str]:
        return []  # read as a cardinal or digit by digit, as any label is

    def ordinals(self, number: int) -> list[str]:
        return []  # a word beside the number makes it one

    def figures(self, amount: Amount) -> tuple[list[str], list[str]]:
        exact, loose = super().figures(amount)
        number = amount.number
        if amount.scale and not amount.end and len(number.written) < 8:
            value = number.value * _MYRIADS[amount.scale]
            exact = exact + (self.cardinals(int(value)) if value == int(value) else [])
        return exact, [] if _COUNTER.match(amount.after) else loose

    def date(self, year: str, month: int, day: int) -> list[str]:
        years = self.digits(year) + self.whole(year)
        return filled(options(self.wording.date), years, self.months(month), self.cardinals(day))

    def months(self, month: int) -> list[str]:
        return self.cardinals(month)


class Chinese(EastAsian):
    def cardinals(self, number: int) -> list[str]:
        from cn2an import an2cn

        formal = str(an2cn(number, "low"))
        if number == 2:
            return [formal, "两"]
        spoken = [formal, _LEADING_TWO.sub("两", formal), re.sub("^二(?=[百千万亿])", "两", formal)]
        spoken += [re.sub("(?<![十二])二(?=[千])|^二(?=[万亿])", "两", formal)]
        # The last unit goes without saying after the one above it: 一千二 is 1200.
        return spoken + [w[:-1] for w in spoken if re.search("百.十$|千.百$|万.千$", w)]

    def digit_names(self, digit: str) -> list[str]:
        return super().digit_names(digit) + ["幺"] * (digit == "1")

    def quantity(self, number: Number) -> list[str]:
        return [w for w in super().quantity(number) if not re.search("点.*两", w)]

    def figures(self, amount: Amount) -> tuple[list[str], list[str]]:
        exact, loose = super().figures(amount)
        written = amount.number.written
        if amount.is_bare and len(written) == 4 and loose and amount.after.startswith("年"):
            return [w for w in loose if "幺" not in w] + exact, []
        is_rank = amount.before.endswith("第") or amount.after.startswith(tuple("月号日楼"))
        return [w for w in exact if w != "两"] if is_rank else exact, loose

    def other_measures(self, amount: Amount, figures: list[str]) -> list[str]:
        if not amount.end or amount.unit != "percent":
            return []
        ends = (phrases("百分之", self.quantity(n)) for n in (amount.number, amount.end))
        return filled(["{0}到{1}", "{0}至{1}"], *ends)

    def money(self, amount: Amount, figures: list[str]) -> tuple[list[str], list[str]]:
        exact, number = filled(self.currency_patterns(amount), figures), amount.number
        if amount.currency in ("¥", "CNY") and 0 < len(number.decimals) < 3 and not amount.scale:
            tenths, hundredths = (self.cardinals(int(d)) for d in number.decimals.ljust(2, "0"))
            patterns = "{0}块{1}毛{2}|{0}块{1}毛{2}分|{0}元{1}角{2}分"
            if hundredths[0] == "零":
                patterns = "{0}块{1}|{0}块{1}毛|{0}元{1}角|{0}点{1}元"
                patterns = patterns if int(number.decimals) else "{0}元|{0}块"
            exact += filled(options(patterns), self.whole(number.whole or "0"), tenths, hundredths)
        return exact, []

    def slashed(self, whole: str, above: int, below: int) -> Slot:
        lead = phrases(self.whole(whole), "又") if whole else [""]
        return self.slot(phrases(lead, self.fraction(above, below)))


class Japanese(EastAsian):
    def cardinals(self, number: int) -> list[str]:
        spoken = super().cardinals(number)
        if not number:
            return [*spoken, "ゼロ"]
        return spoken + [re.sub("(?:^|(?<=[万億]))千", "一千", word) for word in spoken]


class Korean(EastAsian):
    def months(self, month: int) -> list[str]:
        return {6: ["유"], 10: ["시"]}.get(month, []) + self.cardinals(month)[:1]

    def figures(self, amount: Amount) -> tuple[list[str], list[str]]:
        if amount.after.startswith("월") and amount.number.written in ("6", "10"):
            return self.months(int(amount.number.whole)), []
        return super().figures(amount)

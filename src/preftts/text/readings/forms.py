"""Numbers as they are written, with what stands around them."""

import re
from decimal import Decimal
from typing import NamedTuple, Self

MAX_DIGITS = 15  # longer runs are identifiers, read digit by digit


class Number(NamedTuple):
    written: str
    whole: str  # the digits before the point; none in .5
    decimals: str

    @classmethod
    def parse(cls, written: str, has_decimal_comma: bool) -> Self:
        # Writers of the decimal comma also use the point, wherever it cannot group thousands.
        point = r",|\.(?!\d{3}(?!\d))|(?<=^0)\." if has_decimal_comma else r"\."
        whole, *decimals = re.split(point, written, maxsplit=1)
        return cls(written, re.sub(r"\D", "", whole), "".join(decimals))

    @property
    def value(self) -> Decimal:
        return Decimal(f"0{self.whole}.{self.decimals}")

    @property
    def is_digits(self) -> bool:
        return self.written.isdigit()

    @property
    def is_count(self) -> bool:
        return not self.decimals and len(self.whole) <= MAX_DIGITS


class Amount(NamedTuple):
    number: Number
    end: Number | None  # of a range
    sign: str
    currency: str
    scale: str  # such as "million"
    unit: str  # CLDR's name for it
    unit_symbol: str
    ordinal_mark: str
    before: str  # the nearest text on either side
    after: str

    @property
    def is_bare(self) -> bool:
        marks = (self.end, self.currency, self.scale, self.unit, self.ordinal_mark.strip("."))
        return not any(marks) and self.sign != "-"

    @property
    def has_cents(self) -> bool:
        number = self.number
        is_price = len(number.decimals) == 2 and len(number.whole) <= MAX_DIGITS
        return is_price and not (self.scale or self.end)

    @property
    def is_in_a_code(self) -> bool:
        """Beside Latin letters, a plus or other numbers, even 12 may be "one two"."""
        joined = re.search(r"(?:[A-Za-z]-?|\d\)? )$", self.before)
        return bool(joined or re.match(r"[A-Za-z]| \(?\d", self.after) or self.sign == "+")

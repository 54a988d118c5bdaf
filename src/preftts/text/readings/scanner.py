"""Find the written forms in a text, and have its language's reader read each."""

import re
from collections.abc import Iterator
from functools import lru_cache

from preftts.text.letters import fold
from preftts.text.readings.forms import Amount, Number
from preftts.text.readings.measures import CURRENCIES, UNITS, local_units
from preftts.text.readings.patterns import DASH, forms_pattern
from preftts.text.readings.reader import YEARS, Reader
from preftts.text.readings.slots import Slot, phrases

CONTEXT = 24  # characters on either side of a form that may decide its reading
_LINK = re.compile(f" ?{DASH} ?|:")


class Scanner:
    def __init__(self, reader: Reader, language: str) -> None:
        self.reader, self.language = reader, language
        units = UNITS | local_units(reader.language)
        units |= dict.fromkeys(("'s", "¢", "p"), "") if reader.language == "en" else {}
        self.units = {s.lower(): unit for s, unit in units.items() if len(s) > 1} | units
        self.pattern = forms_pattern(reader, units)
        self._amount = lru_cache(maxsize=4096)(reader.amount)

    def slots(self, text: str) -> list[Slot]:
        slots: list[Slot] = []
        done, last = 0, None
        for match in self.pattern.finditer(text):
            if not (found := list(self._read(match))):
                continue
            between = text[done : match.start()]
            is_number = match.lastgroup not in ("symbol", "word", "address")
            if last and is_number and _LINK.fullmatch(between):
                slots[-1:] = self._linked(slots[-1], last, match, between)
            slots += [*self._plain(between), *found]
            done, last = match.end(), match if is_number else None
        return [*slots, *self._plain(text[done:])]

    def _plain(self, text: str) -> list[Slot]:
        folded = fold(text, self.language)
        return [Slot((folded,), is_plain=True)] if folded else []

    def _linked(
        self, slot: Slot, first: re.Match[str], second: re.Match[str], dash: str
    ) -> list[Slot]:
        """The first of two numbers, and the dash after it."""
        reader, measures = self.reader, ("currency", "currency_after", "unit")
        is_range = len(dash) == 1 and dash != ":" and _is_range(first[0], second["number"] or "")
        if any(first.group(*measures)) and first.group(*measures) == second.group(*measures):
            # In 5%-10% the unit may be said only once.
            figures = reader.slot(reader.figures(self._parse(first))[0]).readings
            slot = slot._replace(readings=slot.readings + (() if first["sign"] else figures))
            is_range = True
        words = reader.dash(may_be_silent=not is_range)
        words += reader.minuses if dash == " - " else []
        is_between = _before(first).lower().endswith("between ")
        return [slot, reader.slot(words + ["and"] * is_between)]

    def _read(self, match: re.Match[str]) -> Iterator[Slot]:
        reader, written = self.reader, match[0]
        match match.lastgroup:
            case "date":
                yield self._date(written)
            case "time":
                second = int(match["second"]) if match["second"] else None
                hour, minute = int(match["hour"]), int(match["minute"])
                yield reader.time(hour, minute, second, match["marker"] or "")
            case "groups":
                for place, group in enumerate(re.split("[-.]", written)):
                    if place and "." in written:
                        is_phone = len(group) > 2  # as in 412.555.0199
                        yield reader.slot([*reader.points, "dot", *[""] * is_phone])
                    yield reader.slot(reader.whole(group) + reader.label(group))
            case "fraction":
                if match["minus"]:
                    yield reader.slot(reader.minuses)
                yield reader.slashed(match["whole"] or "", int(match["above"]), int(match["below"]))
            case "height":
                feet, inches = reader.whole(match["feet"]), reader.whole(match["inches"])
                yield reader.slot(phrases(feet, ["", "foot", "feet"], inches, ["", "inches"]))
            case "amount":
                yield self._amount(self._parse(match))
            case "symbol":
                yield self._symbol(written)
            case "address":
                yield reader.slot(["", "dot"] if written == "." else ["", "slash", "or", "per"])
            case "word":
                stem = re.sub("['\u2019][sS]$", "", written)
                others = reader.word(stem, _before(match), _after(match))
                others = [other + written[len(stem) :] for other in others]
                if others or "." in written:  # spaces between initials make no difference
                    own = fold(written, self.language)
                    yield Slot(tuple(dict.fromkeys((own, *reader.slot(others).readings))))

    def _parse(self, match: re.Match[str]) -> Amount:
        comma = self.reader.has_decimal_comma
        symbol = (match["percent"] or match["unit"] or "").strip().replace("° ", "°")
        return Amount(
            number=Number.parse(match["number"], comma),
            end=Number.parse(match["end"], comma) if match["end"] else None,
            sign=(match["sign"] or match["inner_sign"] or "").replace("\u2013", "-"),
            currency=match["currency"] or match["currency_after"] or "",
            scale=(match["scale"] or "").strip(),
            unit=self.units.get(symbol) or self.units.get(symbol.lower(), ""),
            unit_symbol=symbol,
            ordinal_mark=match["ordinal"] or "",
            before=_before(match),
            after=_after(match),
        )

    def _date(self, written: str) -> Slot:
        reader, parts = self.reader, re.split("[-/.]", written)
        numbers = phrases(
            *(reader.whole(p) + reader.label(p)[:2] + reader.whole(str(int(p))) for p in parts)
        )
        if len(parts[0]) == 4:
            year, orders = parts[0], [(parts[1], parts[2])]
        else:  # only English writes the month first as well
            year, orders = parts[2], [(parts[1], parts[0]), (parts[0], parts[1])]
            orders = orders if reader.language == "en" else orders[:1]
        days = [(int(m), int(d)) for m, d in orders if 0 < int(m) <= 12 and 0 < int(d) <= 31]
        named = [spoken for month, day in days for spoken in reader.date(year, month, day)]
        return reader.slot(numbers, named) if len(days) > 1 else reader.slot(named + numbers)

    def _symbol(self, symbol: str) -> Slot:
        """One that follows no digits, as in "five %"."""
        reader, two = self.reader, Number("2", "2", "")
        amount = Amount(two, None, "", symbol, "", UNITS.get(symbol, ""), symbol, "", "", "")
        if symbol in CURRENCIES:
            return reader.slot(p.format("") for p in reader.currency_patterns(amount))
        if symbol in UNITS:
            return reader.slot(p.format("") for p in reader.unit_patterns(amount))
        if symbol == "x":
            return reader.slot(["x", *reader.symbol_names("\xd7")])
        return reader.slot(reader.symbol_names(symbol) + [""] * (symbol in "#@"))


def _is_range(low: str, high: str) -> bool:
    """A rising pair is, unless it looks like a telephone number."""
    if not re.fullmatch(r"(?:0|[1-9]\d{0,5})-[1-9]\d{0,5}", f"{low}-{high}"):
        return False
    is_round = low.endswith("0") and high.endswith("0")
    are_years = int(low) in YEARS and int(high) in YEARS
    return int(low) < int(high) and (len(low) < 3 or is_round or are_years)


def _before(match: re.Match[str]) -> str:
    return match.string[max(match.start() - CONTEXT, 0) : match.start()]


def _after(match: re.Match[str]) -> str:
    return match.string[match.end() : match.end() + CONTEXT]

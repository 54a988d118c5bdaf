"""The regular expression that finds a language's written forms. Its outer groups name the kind."""

import re
from collections.abc import Collection, Iterable

from preftts.text.readings.measures import CURRENCIES
from preftts.text.readings.reader import Reader

DASH = "[-\u2013~\u301c]"
_LETTERS = "A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u024f\u0370-\u052f"  # of the scripts with abbreviations
_LETTER = f"[{_LETTERS}]"
_WORD_END = f"(?!{_LETTER})"
_APOSTROPHE = "['\u2019]"
_NEVER = "(?!)"
_MAY_BE_A_SIGN = rf"(?<![{_LETTERS}\d%°€)\-\u2013])"  # elsewhere a dash joins two things

_POINT_NUMBER = (
    r"[1-9]\d{0,2}(?:(?:,\d\d){0,5}(?:,\d{3}){1,6}|(?: 000){1,4})(?!\d)(?:\.\d+)?"
    r"|\d+(?:\.\d+)?|(?<![\w.])\.\d+"
)
_COMMA_NUMBER = r"[1-9]\d{0,2}(?:(?:\.\d{3}){1,4}|(?: \d{3}){1,4})(?!\d)(?:,\d+)?|\d+(?:[.,]\d+)?"
_SCALES = {
    # A small m is millions only after a currency's sign.
    "en": r" (?:thousand|[mb]illion|trillion)\b|(?:k|bn|mn|(?-i:[MB]))\b|(?(currency)[mb]\b|(?!))",
    **dict.fromkeys(("zh", "yue", "ja", "ko"), "[万亿億만억]"),
}
_CLOCK_MARKS = {"fr": " ?h ?|:", "pt": "h|:", "de": r":|\.(?=\d\d Uhr)"}
_DATE = (
    r"(?:\d{4}(?P<year_mark>[-/.])\d\d?(?P=year_mark)\d\d?"
    r"|\d\d?(?P<day_mark>[-/.])\d\d?(?P=day_mark)\d{4}|\d\d?/\d\d?/\d\d)(?![-/.]?\d)"
)
_FRACTION = (
    rf"(?:{_MAY_BE_A_SIGN}(?P<minus>-))?(?:(?P<whole>\d{{1,3}}) (?=\d\d?[/\u2044]))?"
    r"(?P<above>\d{1,6})[/\u2044](?P<below>\d{1,6})(?!\d)"
)
_HEIGHT = rf"(?P<feet>\d){_APOSTROPHE} ?(?P<inches>1[01]|\d)(?!\d)"
_SYMBOL = r"\^[23](?!\d)|[&+=@#§±\xd7÷%‰°]|(?:(?<=\d)|(?<=\d ))(?:[<>](?= ?\d)|x(?![^\W\d]))"
# A word with its ending after an apostrophe, or initials with their full stops.
_WORD = rf"{_LETTER}(?:(?:\.{_LETTER}{_WORD_END})+|{_LETTER}*(?:{_APOSTROPHE}{_LETTER}+)?)"
_INSIDE_AN_ADDRESS = rf"(?<={_LETTER})(?:\.(?=[a-z]{{2}})|/(?={_LETTER}))"


def forms_pattern(reader: Reader, unit_symbols: Collection[str]) -> re.Pattern[str]:
    """Of two kinds that start at one place, the earlier is taken."""
    clock_mark = _CLOCK_MARKS.get(reader.language, ":")
    not_thousands = r"(?!(?:\.\d{3})+(?!\d))" if reader.has_decimal_comma else ""
    kinds = {
        "date": _DATE,
        "time": rf"(?P<hour>\d\d?)(?:{clock_mark})(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?"
        r"(?!\d)(?: (?P<marker>Uhr|uur)\b)?",
        "groups": rf"\d+(?:-\d+){{2,}}|\d+{not_thousands}(?:\.\d+){{2,}}",
        "fraction": _FRACTION,
        "height": _HEIGHT if reader.language == "en" else _NEVER,
        "amount": _amount(reader, unit_symbols),
        "symbol": f"{_SYMBOL}|{_any_of(sign for sign in CURRENCIES if len(sign) == 1)}",
        "word": _WORD,
        "address": _INSIDE_AN_ADDRESS if reader.language == "en" else _NEVER,
    }
    return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items()))


def _amount(reader: Reader, unit_symbols: Collection[str]) -> str:
    number = _COMMA_NUMBER if reader.has_decimal_comma else _POINT_NUMBER
    money, unit, wording = _any_of(CURRENCIES), _unit(reader, unit_symbols), reader.wording
    sign = rf"(?:{_MAY_BE_A_SIGN}(?P<sign>[-\u2013+±]))?"
    prefix = f"(?:(?P<currency>{money}) ?(?P<inner_sign>-)?|(?P<percent>%))?"
    # Two numbers are one amount only if they share a currency or a unit.
    shares_a_suffix = f"(?={DASH}(?:{number})(?:{unit}| ?(?:{money})))"
    end = f"(?:(?(currency)|{shares_a_suffix}){DASH}(?P<end>{number}))?"
    scale = f"(?P<scale>(?i:{_SCALES.get(reader.language, _NEVER)}))?"
    suffixes = (
        rf"(?P<ordinal>(?i:{wording.ordinal_marks or _NEVER}))(?:(?<=\.)|{_WORD_END})",
        rf" ?(?P<currency_after>{money})(?! ?\d)",
        f"(?! ?(?:{wording.year_words or _NEVER}))(?P<unit>{unit})",
    )
    return f"{sign}{prefix}(?P<number>{number}){end}{scale}(?(currency)|(?:{'|'.join(suffixes)})?)"


def _unit(reader: Reader, symbols: Collection[str]) -> str:
    longer = _any_of(symbol for symbol in symbols if len(symbol) > 1 and symbol != "in")
    single = _any_of(symbol for symbol in symbols if len(symbol) == 1)
    # "In" is a word unless it has a full stop or touches the number.
    inches = r"| in(?=\.)|in" if reader.language == "en" else ""
    ends = rf"(?:(?<!{_LETTER})|(?!{_LETTER}|{_APOSTROPHE}|\.{_LETTER}))"
    return f"(?: ?(?:(?i:{longer})|° [CF]|{single}){inches}){ends}"


def _any_of(written: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(written, key=len, reverse=True)))

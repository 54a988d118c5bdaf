"""Units, currencies and months, by the names that CLDR gives them in each language."""

from functools import cache
from typing import Any

from babel import Locale, UnknownLocaleError

# As written after a number. A symbol of one letter must have this case; a longer one need not.
UNITS = {
    "%": "percent",
    "‰": "permille",
    "°C": "celsius",
    "°F": "fahrenheit",
    "°": "degree",
    "km": "kilometer",
    "m": "meter",
    "cm": "centimeter",
    "mm": "millimeter",
    "nm": "nanometer",
    "mi": "mile",
    "yd": "yard",
    "ft": "foot",
    "in": "inch",
    "ha": "hectare",
    "kg": "kilogram",
    "g": "gram",
    "mg": "milligram",
    "t": "tonne",
    "oz": "ounce",
    "lb": "pound",
    "lbs": "pound",
    "l": "liter",
    "L": "liter",
    "ml": "milliliter",
    "gal": "gallon",
    "tsp": "teaspoon",
    "tbsp": "tablespoon",
    "kcal": "kilocalorie",
    "h": "hour",
    "hr": "hour",
    "hrs": "hour",
    "min": "minute",
    "mins": "minute",
    "s": "second",
    "sec": "second",
    "secs": "second",
    "ms": "millisecond",
    "yr": "year",
    "yrs": "year",
    "mph": "mile-per-hour",
    "m/s": "meter-per-second",
    "km/h": "kilometer-per-hour",
    "kph": "kilometer-per-hour",
    "mpg": "mile-per-gallon",
    "m^2": "square-meter",
    "km^2": "square-kilometer",
    "cm^2": "square-centimeter",
    "m2": "square-meter",
    "km2": "square-kilometer",
    "ft^2": "square-foot",
    "sq ft": "square-foot",
    "m^3": "cubic-meter",
    "m3": "cubic-meter",
    "cm^3": "cubic-centimeter",
    "W": "watt",
    "kW": "kilowatt",
    "MW": "megawatt",
    "kWh": "kilowatt-hour",
    "V": "volt",
    "mA": "milliampere",
    "hp": "horsepower",
    "Hz": "hertz",
    "kHz": "kilohertz",
    "MHz": "megahertz",
    "GHz": "gigahertz",
    "mW": "milliwatt",
    "Mb": "megabit",
    "Gb": "gigabit",
    "kB": "kilobyte",
    "MB": "megabyte",
    "GB": "gigabyte",
    "TB": "terabyte",
}
CURRENCIES = {
    "$": ("USD",),
    "US$": ("USD",),
    "R$": ("BRL",),
    "€": ("EUR",),
    "£": ("GBP",),
    "¥": ("JPY", "CNY"),
    "₹": ("INR",),
    "₩": ("KRW",),
    "₽": ("RUB",),
    "₺": ("TRY",),
    "₪": ("ILS",),
    "฿": ("THB",),
    "₫": ("VND",),
    "₴": ("UAH",),
    "zł": ("PLN",),
    **{code: (code,) for code in ("USD", "EUR", "GBP", "JPY", "CNY", "INR", "CHF")},
}


@cache
def locale_of(language: str) -> Locale | None:
    try:
        return Locale.parse(language)
    except UnknownLocaleError, ValueError:
        return None


@cache
def _unit_patterns(language: str) -> dict[str, Any]:
    # Babel's own formatter gives one form for a number, where every form is wanted here.
    patterns = locale._data["unit_patterns"] if (locale := locale_of(language)) else {}
    return {name.partition("-")[2]: lengths for name, lengths in patterns.items()}


def unit_forms(unit: str, language: str, length: str = "long") -> dict[str, str]:
    """Patterns such as `{0} metres`, by plural category."""
    forms = _unit_patterns(language).get(unit, {}).get(length, {})
    return {category: form for category, form in forms.items() if "{0}" in form}


@cache
def local_units(language: str) -> dict[str, str]:
    """The symbols that a language writes in its own script, such as Russian's for kilometres."""
    symbols = {
        form.removeprefix("{0}").strip().rstrip("."): unit
        for unit in reversed(UNITS.values())
        for form in unit_forms(unit, language, "short").values()
        if form.startswith("{0}")
    }
    return {s: unit for s, unit in symbols.items() if s and all("\u0370" < c < "\u0530" for c in s)}


@cache
def currency_names(code: str, language: str) -> tuple[list[str], list[str]]:
    """Its full names, such as "US dollars", and the words in them that name it alone."""
    if not (locale := locale_of(language)):
        return [], []

    def names(currency: str) -> list[str]:
        plurals = locale._data["currency_names_plural"].get(currency, {})
        return [*plurals.values(), *filter(None, [locale.currencies.get(currency)])]

    # The noun is what a currency's name shares with its namesake's, as with Canada's dollar.
    namesakes = {"USD": "CAD", "GBP": "EGP", "INR": "PKR", "CHF": "DJF", "RUB": "BYN", "KRW": "KPW"}
    own = [word for name in names(code) for word in name.lower().replace("-", " ").split()]
    if code in namesakes:
        shared = " ".join(names(namesakes[code])).lower().replace("-", " ").split()
        own = [word for word in own if word in shared]
    else:  # the forms of its shortest word, since a nationality is mostly longer
        own = [word for word in own if word[:2] == min(reversed(own), key=len)[:2]]
    return names(code), list(dict.fromkeys(own))


@cache
def month_names(language: str) -> dict[int, list[str]]:
    if not (locale := locale_of(language)):
        return {}
    uses = [locale.months[use]["wide"] for use in ("format", "stand-alone")]
    return {month: list(dict.fromkeys(use[month] for use in uses)) for month in range(1, 13)}

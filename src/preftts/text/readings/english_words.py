"""English words that have more than one spelling or reading."""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from preftts.text.letters import without_accents

# These are no ordinary words, so they are read in full with or without a full stop.
ABBREVIATIONS = {
    "mr": "mister",
    "mrs": "missus|missis|misses",
    "ms": "miz|miss",
    "messrs": "messieurs",
    "prof": "professor",
    "jr": "junior",
    "sr": "senior|sister",
    "capt": "captain",
    "lt": "lieutenant",
    "sgt": "sergeant",
    "cpl": "corporal",
    "cmdr": "commander",
    "gov": "governor",
    "pres": "president",
    "supt": "superintendent",
    "esq": "esquire",
    "mt": "mount",
    "ft": "fort|feet|foot|featuring",
    "ave": "avenue",
    "rd": "road",
    "blvd": "boulevard",
    "ln": "lane",
    "hwy": "highway",
    "sq": "square",
    "dept": "department",
    "inc": "incorporated",
    "ltd": "limited",
    "corp": "corporation",
    "bros": "brothers",
    "univ": "university",
    "govt": "government",
    "approx": "approximately",
    "vol": "volume",
    "etc": "et cetera",
    "vs": "versus",
    "e.g": "for example",
    "i.e": "that is",
    "pp": "pages",
    "feb": "february",
    "apr": "april",
    "aug": "august",
    "sept": "september",
    "oct": "october",
    "nov": "november",
    "dec": "december",
    "tues": "tuesday",
    "thurs": "thursday",
    "km": "kilometers|kilometres|kilometer|kilometre",
    "kg": "kilograms|kilogram|kilos",
    "cm": "centimeters|centimetres",
    "lbs": "pounds",
    "mph": "miles per hour",
}
# These are words or names too, unless they have a capital and a full stop.
WITH_A_FULL_STOP = {
    "gen": "general",
    "col": "colonel",
    "maj": "major",
    "adm": "admiral",
    "rev": "reverend",
    "sen": "senator",
    "rep": "representative",
    "hon": "honorable|honourable",
    "fr": "father",
    "co": "company|county",
    "apt": "apartment",
    "fig": "figure",
    "ch": "chapter",
    "jan": "january",
    "mar": "march",
    "jun": "june",
    "jul": "july",
    "sep": "september",
    "mon": "monday",
    "tue": "tuesday",
    "wed": "wednesday",
    "thu": "thursday",
    "fri": "friday",
    "sat": "saturday",
    "sun": "sunday",
}
TITLE_OR_STREET = {"st": ("saint", "street"), "dr": ("doctor", "drive")}
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
ROMAN = {"x" * (n // 10) + _ROMAN_UNITS[n % 10]: n for n in range(1, 40)}
_OWN_SPELLINGS = {
    "ok": "okay",
    "o.k": "okay",
    "alright": "all right",
    "percent": "per cent",
    "cannot": "can not",
    "email": "e mail",
    "wifi": "wi fi",
    "etcetera": "et cetera",
    "goodbye": "good bye",
    "whisky": "whiskey",
    "archaeology": "archeology",
    "til": "till",
    "pummelled": "pummeled",
    "pummelling": "pummeling",
    "snowploughs": "snowplows",
    "doughnut": "donut",
    "doughnuts": "donuts",
    "judgement": "judgment",
    "kerb": "curb",
    "storey": "story",
    "storeys": "stories",
    "programme": "program",
    "practise": "practice",
}
# Without a language, an accent may be German or Vietnamese. Only these words then lose theirs.
_LOANWORDS = (
    *("café", "cafés", "naïve", "naïveté", "résumé", "résumés", "cliché", "clichés", "fiancé"),
    *("fiancée", "façade", "déjà", "décor", "début", "entrée", "purée", "sauté", "crème"),
    *("brûlée", "jalapeño", "piñata", "protégé", "soirée", "matinée", "rôle", "zoë", "chloë"),
    *("coöperate", "brontë", "touché", "soufflé", "élite", "pokémon", "beyoncé"),
)
_SAID_DIFFERENTLY = ("aeroplane", "aeroplanes", "misspelt", "mhm", "mmm")


@cache
def spellings() -> dict[str, str]:
    """The other spelling of a word; mostly the American one for a British one."""
    # Whisper's table is read as a file, since its package imports several other normalisers.
    package = find_spec("whisper_normalizer")
    if not (package and package.origin):
        raise ModuleNotFoundError("No module named 'whisper_normalizer'", name="whisper_normalizer")
    table = json.loads((Path(package.origin).parent / "normalizers/english.json").read_bytes())
    usable = {
        british: american
        for british, american in table.items()
        if (british + american).isalpha() and british not in _SAID_DIFFERENTLY
    }
    return usable | _OWN_SPELLINGS | {word: without_accents(word) for word in _LOANWORDS}


def variant_words() -> frozenset[str]:
    words = {*ABBREVIATIONS, *WITH_A_FULL_STOP, *TITLE_OR_STREET, *ROMAN, *spellings()}
    words |= {word + "s" for word in spellings()}  # possessives, without their apostrophe
    # "I" is too common to scan for, so the words that it numbers stand in.
    return frozenset(words - {"i"} | {"chapter", "war", "volume"})

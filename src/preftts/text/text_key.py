"""The key by which rows with the same text are kept in one split.

It must never change, and so it shares no rule with scoring: rows would move between splits, and
models already trained would have seen their test prompts.
"""

import re
import unicodedata

from preftts.text.languages import language_code
from preftts.text.letters import has_han, simplified
from preftts.text.tags import DEFAULT_TAGS, INSTRUCTION_END, STANDARD_TAG

_APOSTROPHE = re.compile("['\u2019\u02bc]")
_NOT_A_LETTER = re.compile(r"[\W_]")
_NUMBER = re.compile(
    r"(?P<dollar>\$)?(?P<whole>[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)"
    r"(?:\.(?P<fraction>[0-9]+))?(?P<suffix> ?%|(?:st|nd|rd|th)\b)?"
)
MAX_DIGITS = 15  # longer runs are identifiers, read digit by digit
YEARS = range(1100, 2100)


def text_key(text: str, language: str | None) -> str:
    """The letters in lower case, with English and Mandarin numbers spelt out."""
    text = STANDARD_TAG.sub("", DEFAULT_TAGS.standardise(text))
    text = unicodedata.normalize("NFKC", text).lower().rpartition(INSTRUCTION_END)[2]
    language = language_code(language) if language else "zh" if has_han(text) else "en"
    text = _APOSTROPHE.sub("", text)
    if language == "zh":
        text = _NUMBER.sub(_mandarin, simplified(text))
    elif language == "en":
        text = _NUMBER.sub(_english, text)
    return _NOT_A_LETTER.sub(_only_a_mark, text)


def _only_a_mark(match: re.Match[str]) -> str:
    return match[0] if unicodedata.category(match[0])[0] in "LMN" else ""


def _is_identifier(digits: str) -> bool:
    return len(digits) > MAX_DIGITS or (len(digits) > 1 and digits.startswith("0"))


def _english(match: re.Match[str]) -> str:
    from num2words import num2words  # imported on first use: most texts have no digits

    whole, fraction = match["whole"].replace(",", ""), match["fraction"]
    suffix = (match["suffix"] or "").strip()
    if _is_identifier(whole):
        spoken = [num2words(digit) for digit in whole]
    elif suffix.isalpha():
        spoken = [num2words(whole, to="ordinal")]
    elif match[0] == whole and int(whole) in YEARS:
        spoken = [num2words(whole, to="year")]
    else:
        spoken = [num2words(whole)]
    if fraction:
        spoken += ["point", *map(num2words, fraction)]
    if suffix == "%":
        spoken.append("percent")
    if match["dollar"]:
        spoken.append("dollar" if whole == "1" and not fraction else "dollars")
    return f" {' '.join(spoken)} "


def _mandarin(match: re.Match[str]) -> str:
    from cn2an import an2cn

    whole, suffix = match["whole"].replace(",", ""), (match["suffix"] or "").strip()
    is_year = len(whole) == 4 and match.string.startswith("年", match.end())
    spoken: str = an2cn(whole, "direct" if is_year or _is_identifier(whole) else "low")
    if match["fraction"]:
        spoken += "点" + an2cn(match["fraction"], "direct")
    if match["dollar"]:
        spoken += "美元"
    return f"百分之{spoken}" if suffix == "%" else spoken + suffix

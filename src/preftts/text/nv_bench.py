"""NV-Bench's scoring rule (arXiv 2603.15352), oddities included, so that figures compare."""

import re

from preftts.common.errors import InputError
from preftts.text.alignment import Errors, align, is_tag

_COMMON = ("Laughter", "Cough", "Sigh", "Breathing", "Uhm", "Surprise-oh")
_MANDARIN = ("Confirmation-en", "Dissatisfaction-hnn", "Surprise-ah")
_MANDARIN_QUESTIONS = tuple(f"Question-{sound}" for sound in ("ah", "oh", "ei", "en"))
LISTED_TAGS = {
    "zh": {f"[{name}]" for name in (*_COMMON, *_MANDARIN, *_MANDARIN_QUESTIONS)},
    "en": {f"[{name}]" for name in (*_COMMON, "Question-huh")},
}
_TAG = re.compile(r"(\[[^\[\]]+\])")
# All CJK punctuation and full-width forms go, letters included, but only some ASCII marks.
_MANDARIN_MARKS = re.compile(
    "[\u3000-\u303f\uff00-\uffef%/.,!?;~\u2026\u2014\xb7\u2022\u201c\u201d]"
)
_MANDARIN_TOKEN = re.compile(r"""[a-z0-9:"'-]+|\S""")
_ENDINGS = {"m": "am", "ve": "have", "d": "would", "ll": "will", "s": "is", "re": "are"}
_CONTRACTION = re.compile(
    r"\b(?:(?:i'(?:m|ve|d|ll)|(?:he|she|it)'s|(?:we|they)'re)|(?:can|don)'?t)\b"
)


def nv_bench_errors(reference: str, hypothesis: str, language: str) -> dict[str, Errors]:
    """Its OCER as `nv_cer`, its text-only rate as `cer`, and `pcer`. Tags count as written."""
    if language not in LISTED_TAGS:
        raise InputError(f"NV-Bench scores zh and en, not {language}")
    sides = [_tokens(text, language) for text in (reference, hypothesis)]
    listed = [[t for t in side if not is_tag(t) or t in LISTED_TAGS[language]] for side in sides]
    said, heard = ([token for token in side if not is_tag(token)] for side in listed)
    length = len(listed[0])  # it counts the tags, even for the rate that ignores them

    def errors(edits: float, heard: list[str]) -> Errors:
        return Errors(edits if length else int(bool(heard)), length)

    return {
        "nv_cer": errors(align(listed[0], listed[1]).edits, listed[1]),
        "cer": errors(align(said, heard).edits, heard),
        "pcer": align(_TAG.findall(reference), _TAG.findall(hypothesis)),
    }


def _tokens(text: str, language: str) -> list[str]:
    tokens = []
    for index, part in enumerate(_TAG.split(text)):
        if index % 2:
            tokens.append(part)
        elif language == "zh":
            tokens += _MANDARIN_TOKEN.findall(_MANDARIN_MARKS.sub("", part).lower())
        else:
            tokens += re.sub(r"[^a-z0-9\s]", "", _CONTRACTION.sub(_expand, part.lower())).split()
    return tokens


def _expand(contraction: re.Match[str]) -> str:
    subject, _, ending = contraction[0].partition("'")
    if ending in _ENDINGS:
        return f"{subject} {_ENDINGS[ending]}"
    return "cannot" if subject.startswith("c") else "do not"

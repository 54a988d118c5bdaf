"""A text as the words that are said for it."""

from preftts.text.languages import language_of, spelling_language
from preftts.text.letters import HAN, is_han, words
from preftts.text.readings.texts import first_reading
from preftts.text.tags import DEFAULT_TAGS, INSTRUCTION_END, STANDARD_TAG

__all__ = ["HAN", "is_han", "language_of", "normalise", "untagged", "words"]


def untagged(spoken: str) -> str:
    """What is read aloud of a text from `Tags.spoken`: neither its instruction nor its tags."""
    return STANDARD_TAG.sub("", spoken.rpartition(INSTRUCTION_END)[2])


def normalise(text: str, language: str | None = None) -> str:
    """Its first reading, in lower case, without an instruction prefix, tags or punctuation."""
    text = untagged(DEFAULT_TAGS.spoken(text))
    return first_reading(text, spelling_language(text, language))

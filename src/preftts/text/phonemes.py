"""Stressed IPA from eSpeak NG, as NeuTTS is given it."""

import re

from phonemizer.backend import EspeakBackend

from preftts.common.errors import InputError
from preftts.text.tags import plain_tags


class Phonemiser:
    def __init__(self, language: str) -> None:
        self.language = language
        try:
            self.backend = EspeakBackend(
                language,
                preserve_punctuation=True,
                with_stress=True,
                language_switch="remove-flags",
            )
        except RuntimeError as error:
            raise InputError(f"phonemes need the program espeak-ng: {error}") from error

    def __call__(self, text: str) -> str:
        """Tags stay as they are."""
        tags = plain_tags(text)
        parts = re.split(f"({'|'.join(map(re.escape, tags))})", text) if tags else [text]
        spoken = (part if part in tags else self._read(part) for part in parts if part.strip())
        return " ".join(" ".join(spoken).split())

    def _read(self, text: str) -> str:
        phones = " ".join(self.backend.phonemize([" ".join(text.split())]))
        return phones.replace("-", "") if self.language == "fr-fr" else phones

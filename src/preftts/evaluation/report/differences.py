"""A transcript as it was written, marked where it differs from the text."""

import re
from itertools import groupby
from typing import Literal

from rapidfuzz.distance import Indel

from preftts.text.normalise import HAN, language_of, normalise
from preftts.text.tags import DEFAULT_TAGS, find_tags

_PIECE = re.compile(rf"\s+|\[[^\[\]\s]+\]|[{HAN}]|[^\s{HAN}\[]+|\[")

Mark = Literal["same", "added", "missing"]


def marked(text: str, transcript: str, language: str | None) -> list[tuple[Mark, str]]:
    """Word by word, or for Chinese by character. Case and punctuation are no difference."""
    language = language_of(text, language)

    def keys(pieces: list[str]) -> dict[int, str]:
        found = (
            "".join(find_tags(DEFAULT_TAGS.standardise(piece))) + normalise(piece, language)
            for piece in pieces
        )
        return {place: key for place, key in enumerate(found) if key}

    said, heard = _PIECE.findall(text), _PIECE.findall(transcript)
    said_keys, heard_keys = keys(said), keys(heard)
    said_places, heard_places = list(said_keys), [*heard_keys, len(heard)]
    kinds: list[Mark] = ["same"] * len(heard)
    missing: dict[int, str] = {}  # by the piece of the transcript that it stands before
    for edit in Indel.opcodes(list(said_keys.values()), list(heard_keys.values())):
        if edit.tag == "delete":
            lost = said[said_places[edit.src_start] : said_places[edit.src_end - 1] + 1]
            place = heard_places[edit.dest_start]
            missing[place] = missing.get(place, "") + "".join(lost)
        if edit.tag == "insert":
            for place in range(heard_places[edit.dest_start], heard_places[edit.dest_end - 1] + 1):
                kinds[place] = "added"
    pieces: list[tuple[Mark, str]] = []
    for place, piece in enumerate([*zip(kinds, heard, strict=True), None]):
        pieces += [("missing", missing[place])] if place in missing else []
        pieces += [piece] if piece else []
    return [(kind, "".join(p for _, p in run)) for kind, run in groupby(pieces, lambda p: p[0])]

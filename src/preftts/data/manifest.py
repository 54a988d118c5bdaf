"""Manifests: one utterance per line of JSON."""

import os
import unicodedata
from pathlib import Path

from preftts.data.json_lines import Row, name_field, read_rows, repeated_ids
from preftts.data.records import Prompt, Utterance
from preftts.errors import InputError, raise_problems
from preftts.hashing import digest
from preftts.text.normalise import language_code

AUDIO_FIELDS = ("audio", "prompt_audio", "reference_audio")
IDENTIFYING_FIELDS = ("text", "speaker", "system", *AUDIO_FIELDS)
MAX_TEXT_LENGTH = 5_000


def scan_manifest(path: Path) -> tuple[list[Utterance], list[str]]:
    """The rows that can be read, and the problems of the rest. No audio is opened."""
    utterances, problems = read_rows(path, lambda row, where: _parse(row, where, path.parent))
    return utterances, problems + repeated_ids((u.prompt.id, u.where) for u in utterances)


def read_manifest(path: Path) -> list[Utterance]:
    utterances, problems = scan_manifest(path)
    raise_problems(problems)
    return utterances


def relocated_row(utterance: Utterance, folder: Path) -> Row:
    """The row with its id, for a manifest that will lie in `folder`."""
    paths = {
        field: os.path.relpath(path.parent.resolve() / path.name, folder.resolve())
        for field, path in audio_paths(utterance).items()
    }
    return utterance.row | {"id": utterance.prompt.id} | paths


def audio_paths(utterance: Utterance) -> dict[str, Path]:
    return {field: path for field in AUDIO_FIELDS if (path := getattr(utterance, field))}


def _parse(row: Row, where: str, folder: Path) -> Utterance:
    text = row.get("text")
    if not isinstance(text, str) or not text.strip():
        raise InputError("text is missing, empty or not a string")
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"text has {len(text)} characters; the limit is {MAX_TEXT_LENGTH}")
    paths = {field: folder / name for field in AUDIO_FIELDS if (name := name_field(row, field))}
    speaker, language = name_field(row, "speaker"), name_field(row, "language")
    prompt = Prompt(
        id=name_field(row, "id") or digest([row.get(key) for key in IDENTIFYING_FIELDS])[:16],
        text=text.strip(),
        speaker=speaker and unicodedata.normalize("NFC", speaker),
        language=language and language_code(language),
    )
    utterance = Utterance(prompt, where, row=row, split=name_field(row, "split"), **paths)
    voice, target = utterance.prompt_audio, utterance.reference_audio or utterance.audio
    if voice and target and voice.resolve() == target.resolve():
        raise InputError("prompt_audio is the recording of this text, which leaks the answer")
    return utterance

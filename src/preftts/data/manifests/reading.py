"""Manifests of any format, as utterances."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path

from preftts.common.errors import raise_problems
from preftts.common.hashing import digest
from preftts.data.json_lines import Entry, Row, name_field, parse_entries, repeated_ids, row_entries
from preftts.data.manifests.detection import manifest_entries
from preftts.data.manifests.dialects import translated
from preftts.data.records import Prompt, Utterance
from preftts.data.sources import Source
from preftts.text.languages import language_code

AUDIO_FIELDS = ("audio", "prompt_audio", "reference_audio")
IDENTIFYING_FIELDS = ("text", "speaker", "system", *AUDIO_FIELDS)
MAX_TEXT_LENGTH = 5_000

type Manifest = Path | list[Row]


def scan_manifest(manifest: Manifest) -> tuple[list[Utterance], list[str]]:
    """The rows that can be read, and every problem that shows without opening audio."""
    utterances, problems = _scan(manifest)
    return utterances, problems + repeated_ids((u.prompt.id, u.where) for u in utterances)


def read_manifest(manifest: Manifest, unique_ids: bool = True) -> list[Utterance]:
    """Rows that a program holds have their paths from the current folder."""
    utterances, problems = scan_manifest(manifest) if unique_ids else _scan(manifest)
    raise_problems(problems)
    return utterances


def audio_sources(utterance: Utterance) -> dict[str, Source]:
    return {field: source for field in AUDIO_FIELDS if (source := getattr(utterance, field))}


def text_fault(text: object, field: str = "text") -> str | None:
    if not isinstance(text, str) or not text.strip():
        return f"{field} is missing, empty or not a string"
    if len(text) > MAX_TEXT_LENGTH:
        return f"{field} has {len(text)} characters; the limit is {MAX_TEXT_LENGTH}"
    return None


def _scan(manifest: Manifest) -> tuple[list[Utterance], list[str]]:
    if isinstance(manifest, Path):
        name, (entries, folder) = str(manifest), manifest_entries(manifest)
    else:
        name, entries, folder = "the list", translated(row_entries(manifest)), Path()
    return parse_utterances(name, entries, folder)


def parse_utterances(
    name: str, entries: Iterable[Entry], folder: Path
) -> tuple[list[Utterance], list[str]]:
    """The rows that can be read, with their paths from `folder`, and the problems."""
    utterances, problems = parse_entries(name, entries, lambda row, at: _parse(row, at, folder))
    # These rows are kept, so that their other faults are found in the same round.
    problems += [f"{u.where}: {fault}" for u in utterances for fault in _faults(u) if fault]
    return utterances, problems


def _faults(utterance: Utterance) -> list[str | None]:
    row, voice, target = utterance.row, utterance.prompt_audio, utterance.recording
    faults = [text_fault(row.get("text"))]
    if isinstance(said := row.get("prompt_text"), str) and said.strip():
        faults.append(text_fault(said, "prompt_text"))
    if voice and target and voice.same_as(utterance.reference_audio or target):
        faults.append("prompt_audio is the recording of this text, which leaks the answer")
    return faults


def _parse(row: Row, where: str, folder: Path) -> Utterance:
    sources = {f: Source.parse(name, folder) for f in AUDIO_FIELDS if (name := name_field(row, f))}
    speaker, language = name_field(row, "speaker"), name_field(row, "language")
    prompt = Prompt(
        id=name_field(row, "id") or digest([row.get(key) for key in IDENTIFYING_FIELDS])[:16],
        text="" if text_fault(row.get("text")) else row["text"].strip(),
        speaker=speaker and unicodedata.normalize("NFC", speaker),
        language=language and language_code(language),
    )
    split = name_field(row, "split")
    return Utterance(prompt, where, row=row, split=split and split.lower(), **sources)

"""Other tools' names for our fields: NeMo, WeNet, Emilia, NV-Bench and CosyVoice."""

from collections.abc import Iterable, Mapping, Sequence

from preftts.common.errors import InputError
from preftts.data.json_lines import Entry, Row
from preftts.data.sources import seconds, segment

Aliases = Mapping[str, Sequence[str]]

ALIASES: Aliases = {
    "id": ("key", "utt", "_id"),
    "text": ("txt",),
    "audio": ("audio_filepath", "wav", "wav_path"),
    "speaker": ("spk", "speaker_id"),
    "language": ("lang",),
    "prompt_audio": ("ref_wav_path", "context_audio_filepath"),
    "prompt_text": ("ref_text",),
}
GENERATED = "target_wav_path"
# Beside generated audio, NV-Bench's `wav_path` is the truth and must never stand in for it.
WITH_GENERATED: Aliases = {**ALIASES, "audio": (GENERATED,), "reference_audio": ("wav_path",)}
_SIGNS = (*ALIASES["audio"], *ALIASES["text"], *ALIASES["prompt_audio"], GENERATED)


def is_foreign(row: Row) -> bool:
    """In a row of ours, a field called `key` or `wav` is the user's own."""
    return "audio" not in row and not row.keys().isdisjoint(_SIGNS)


def translated(entries: Iterable[Entry]) -> list[Entry]:
    entries = list(entries)
    generated = any(isinstance(row, dict) and GENERATED in row for _, row in entries)
    aliases = WITH_GENERATED if generated else ALIASES
    return [
        (where, _translated(row, aliases) if isinstance(row, dict) and is_foreign(row) else row)
        for where, row in entries
    ]


def renamed(row: Row, aliases: Aliases = ALIASES) -> Row:
    names = {
        alias: field
        for field, known in aliases.items()
        if field not in row and (alias := next((name for name in known if name in row), None))
    }
    return {names.get(name, name): value for name, value in row.items()}


def _translated(row: Row, aliases: Aliases) -> Row | InputError:
    ours = renamed(row, aliases)

    def time(field: str) -> float | None:
        return None if row.get(field) in (None, "") else seconds(ours.pop(field))

    try:
        if row.get("audio_filepath") and (offset := time("offset")) is not None:
            duration = time("duration")
            ours["audio"] = segment(ours["audio"], offset, offset + duration if duration else None)
        elif row.get("wav") and "key" in row and (start := time("start")) is not None:
            ours["audio"] = segment(ours["audio"], start, time("end"))
    except InputError as error:
        return error
    return ours

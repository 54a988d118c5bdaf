"""A Kaldi data folder: `text`, with any of `wav.scp`, `segments`, `utt2spk` and `utt2lang`."""

from collections.abc import Iterator
from pathlib import Path

from preftts.common.errors import InputError
from preftts.data.json_lines import Entry, Row
from preftts.data.sources import Source, seconds, segment
from preftts.data.text_files import filled_lines

LABELS = {"speaker": "utt2spk", "language": "utt2lang"}

Listing = dict[str, tuple[str, str]]  # by key: where it stands, and the rest of its line


def kaldi_entries(folder: Path) -> Iterator[Entry]:
    faults: list[Entry] = []
    texts = _listing(folder / "text", faults)
    files, segments, *labels = (
        _listing(folder / name, faults) if (folder / name).exists() else {}
        for name in ("wav.scp", "segments", *LABELS.values())
    )
    clips, listed_in = (segments, "segments") if segments else (files, "wav.scp")
    for key, (where, text) in texts.items():
        row: Row = {"id": key, "text": text}
        try:
            if clips:
                row["audio"] = _audio(_looked_up(key, clips, listed_in), segments, files)
            for (field, name), listing in zip(LABELS.items(), labels, strict=True):
                if listing:
                    row[field] = _looked_up(key, listing, name)[1]
            yield where, row
        except InputError as error:
            yield where, error
    yield from faults
    for key, (where, _) in clips.items():
        if key not in texts:
            yield where, InputError(f"{key} has no line in text")


def _audio(clip: tuple[str, str], segments: Listing, files: Listing) -> str:
    where, value = clip
    try:
        if not segments:
            Source.parse(value)
            return value
        if len(fields := value.split()) not in (3, 4):
            raise InputError("must be: utterance, recording, start, end")
        start, end = seconds(fields[1]), seconds(fields[2])
        channel = int(seconds(fields[3])) if fields[3:] else None
        file = _audio(_looked_up(fields[0], files, "wav.scp"), {}, files)
        return segment(file, start, None if end == -1 else end, channel)
    except InputError as error:
        raise InputError(f"{where}: {error}") from error


def _looked_up(key: str, listing: Listing, name: str) -> tuple[str, str]:
    if not listing.get(key, ("", ""))[1]:
        raise InputError(f"{key} is not in {name}")
    return listing[key]


def _listing(path: Path, faults: list[Entry]) -> Listing:
    listing: Listing = {}
    for where, line in filled_lines(path):
        key, *rest = line.split(maxsplit=1)
        if key in listing:
            faults.append((where, InputError(f"id {key!r} was already used at {listing[key][0]}")))
        listing.setdefault(key, (where, "".join(rest)))
    return listing

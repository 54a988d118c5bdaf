"""Lhotse's cuts, or its supervisions beside their recordings. Each supervision is a row."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from preftts.common.errors import InputError
from preftts.data.json_lines import Entry, Row, json_entries
from preftts.data.sources import refused_command, seconds, segment

WHOLE_WITHIN = 1e-3  # seconds


def is_lhotse(row: Row) -> bool:
    if str(row.get("type")).endswith("Cut") or row.keys() >= {"supervisions", "recording"}:
        return True
    return "audio" not in row and (
        row.keys() >= {"recording_id", "start", "duration", "channel"}
        or row.keys() >= {"sources", "sampling_rate"}
    )


def lhotse_entries(path: Path, entries: Iterable[Entry]) -> Iterator[Entry]:
    recordings: dict[str, Row] = {}
    for where, row in entries:
        try:
            if isinstance(row, InputError):
                raise row
            if "sources" in row:
                yield str(path), InputError("lists recordings: give their supervisions, or cuts")
                return
            if "recording_id" in row:
                recordings = recordings or _recordings_beside(path)
                yield where, _row(row, recordings[row["recording_id"]], 0)
            else:
                yield from ((where, found) for found in _cut_rows(row))
        except InputError as error:
            yield where, error
        except (KeyError, TypeError, AttributeError, StopIteration) as error:
            yield where, InputError(f"is not as Lhotse writes it, or lacks something: {error!r}")


def _recordings_beside(path: Path) -> dict[str, Row]:
    beside = path.with_name(path.name.replace("supervisions", "recordings"))
    if beside == path or not beside.exists():
        raise InputError("supervisions need a file beside them with `recordings` in their place")
    return {row["id"]: row for _, row in json_entries(beside) if isinstance(row, dict)}


def _cut_rows(cut: Row) -> list[Row]:
    if "recording" not in cut:
        raise InputError(f"this {cut.get('type', 'cut')} has no recording: save its audio first")
    if not cut["supervisions"]:
        raise InputError("the cut has no supervision, and so no text")
    return [_row(found, cut["recording"], seconds(cut["start"])) for found in cut["supervisions"]]


def _row(supervision: Row, recording: Row, offset: float) -> Row:
    if changes := [t["name"] for t in recording.get("transforms") or [] if t["name"] != "Resample"]:
        raise InputError(f"the recording is changed by {changes[0]}: save its audio first")
    channels = supervision.get("channel", 0)
    channels = channels if isinstance(channels, list) else [channels]
    source = next(s for s in recording["sources"] if set(channels) <= set(s["channels"]))
    if source["type"] == "command":
        raise refused_command(source["source"].strip())
    if source["type"] != "file":
        raise InputError(f"its audio is a {source['type']} source, and only files are read")
    channel = None if channels == source["channels"] else source["channels"].index(channels[0])
    start, duration = offset + seconds(supervision["start"]), seconds(supervision["duration"])
    audio = source["source"]
    if start or channel is not None or duration < seconds(recording["duration"]) - WHOLE_WITHIN:
        audio = segment(audio, round(start, 6), start + duration, channel)
    named = ("id", "text", "speaker", "language", "gender")
    fields = {name: supervision[name] for name in named if name in supervision}
    return dict(supervision.get("custom") or {}) | fields | {"audio": audio}

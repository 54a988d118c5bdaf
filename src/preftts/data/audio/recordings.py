"""Reading the clips that manifests name, within the stated limits."""

import io
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import soundfile

from preftts.common.errors import InputError
from preftts.data.audio import Waveform
from preftts.data.sources import PART, Source

MAX_SECONDS = 90  # aligning two clips takes memory in the product of their lengths
MAX_PACKED_BYTES = 300_000_000  # more than such a clip takes in any usual format
MAX_OVERSHOOT = 0.5  # seconds that a segment may run past its file, as in Kaldi
MAX_PEAK = 4.0  # float files do pass 1, but not by this much unless they hold 16-bit values
PARQUET_AUDIO = "audio_data"

_parquet_lock = Lock()


def read_clip(source: Source, where: str) -> Waveform:
    """Any format that libsndfile knows, with its channels averaged."""
    try:
        return _read(source)
    except InputError as error:
        raise InputError(f"{where}: {source} {error}") from error


def read_recording(source: Source, where: str) -> Waveform:
    """A clip to learn from or compare with, which unlike a candidate cannot be empty."""
    waveform = read_clip(source, where)
    if not len(waveform.samples):
        raise InputError(f"{where}: {source} holds no audio")
    return waveform


def _read(source: Source) -> Waveform:
    if not source.exists():
        raise InputError("does not exist")
    found = PART.fullmatch(source.part)
    part = {name: value for name, value in found.groupdict().items() if value} if found else {}
    try:
        with soundfile.SoundFile(_contents(source.file, part)) as file:
            rate, frames = file.samplerate, _frames(file, part)
            if frames.start:
                file.seek(frames.start)
            samples = file.read(len(frames), dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise InputError(f"cannot be decoded: {error.error_string}") from error
    except (OSError, TypeError) as error:  # soundfile takes `.raw` for samples without a header
        raise InputError(f"cannot be read: {error}") from error
    if "channel" in part:
        if int(part["channel"]) >= samples.shape[1]:
            raise InputError(f"has only {samples.shape[1]} channels")
        samples = samples[:, [int(part["channel"])]]
    if not np.isfinite(samples).all():
        raise InputError("holds samples that are not finite")
    if (peak := np.abs(samples).max(initial=0)) > MAX_PEAK:
        raise InputError(f"has samples up to {peak:.0f}, where full scale is 1")
    return Waveform(samples.mean(axis=1), rate)


def _frames(file: soundfile.SoundFile, part: dict[str, str]) -> range:
    rate = file.samplerate
    length = file.frames / rate
    start, end = float(part.get("start", 0)), float(part.get("end", length))
    if end > length + MAX_OVERSHOOT or start > length:
        raise InputError(f"lies outside its file, which lasts {length:.2f} s")
    if end - start > MAX_SECONDS:
        raise InputError(f"lasts {end - start:.0f} s; the limit is {MAX_SECONDS} s")
    return range(round(start * rate), min(round(end * rate), file.frames))


def _contents(path: Path, part: dict[str, str]) -> Path | io.BytesIO:
    if "row" in part:
        return io.BytesIO(_parquet_cell(path, int(part["row"])))
    if "size" not in part:
        return path
    if int(part["size"]) > MAX_PACKED_BYTES:
        raise InputError(f"takes over {MAX_PACKED_BYTES} bytes, which is the limit")
    with path.open("rb") as file:
        file.seek(int(part["offset"]))
        return io.BytesIO(file.read(int(part["size"])))


def _parquet_cell(path: Path, row: int) -> bytes:
    from pyarrow import ArrowException, parquet

    try:
        metadata = parquet.read_metadata(path)
        for group in range(metadata.num_row_groups):
            if row < (rows := metadata.row_group(group).num_rows):
                with _parquet_lock:
                    column = _audio_column(path.absolute(), path.stat().st_ctime_ns, group)
                return bytes(column[row].as_py() or b"")
            row -= rows
    except (ArrowException, KeyError) as error:
        raise InputError(f"cannot be read: {error}") from error
    raise InputError("lies past the last row")


@lru_cache(maxsize=2)  # neighbouring rows share a group, which must be read whole
def _audio_column(path: Path, changed: int, group: int) -> Any:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        return file.read_row_group(group, [PARQUET_AUDIO], use_threads=False)[PARQUET_AUDIO]

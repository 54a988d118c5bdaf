"""The files inside artifacts. Each is one Parquet table per shard."""

import io
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from preftts.data.audio import Waveform, read_audio
from preftts.data.records import Candidate, Prompt, Voice
from preftts.scoring.registry import COMPARISONS, GUARDS, RECORDED_GUARDS
from preftts.text.error_rates import RATES

ROWS_PER_GROUP = 256
_TEXT = pa.string()
_COUNTS = [f"{rate}_{part}" for rate in RATES for part in ("edits", "length")]

# By file name: its columns, which follow `id`.
COLUMNS: dict[str, Mapping[str, Any]] = {
    "prompts": {"text": _TEXT, "speaker": _TEXT, "language": _TEXT},
    "voices": {"text": _TEXT, "codes": pa.list_(pa.int32())},
    "audio": {"prompt_id": _TEXT, "flac": pa.binary()},
    "codes": {"prompt_id": _TEXT, "codes": pa.list_(pa.int32()), "truncated": pa.bool_()},
    "transcripts": {"prompt_id": _TEXT, "transcript": _TEXT},
    "embeddings": {"embedding": pa.binary()},
    "contours": {"f0": pa.binary(), "cepstra": pa.binary()},
    "profiles": dict.fromkeys(("levels", "sonority", "voiced", "cepstra"), pa.binary())
    | dict.fromkeys(("end_level", "clipped_seconds", "f0_spread"), pa.float64()),
    "ratings": {"metric": _TEXT, "value": pa.float64()},
    "logprobs": {"logprob": pa.float64()},
    "scores": {"prompt_id": _TEXT, "transcript": _TEXT, "broken": _TEXT}
    | dict.fromkeys(("said", "heard"), pa.list_(_TEXT))  # NV-CER's tokens, for any other weight
    | {"faults": pa.list_(_TEXT)}
    | dict.fromkeys((*COMPARISONS, *GUARDS, *RECORDED_GUARDS.values()), pa.float64())
    | dict.fromkeys(_COUNTS, pa.int32()),
}


@dataclass(frozen=True)
class Clip:
    id: str
    prompt_id: str
    waveform: Waveform


def batched(items: Iterable[Any], size: int = ROWS_PER_GROUP) -> Iterator[list[Any]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def write_rows(
    folder: Path, name: str, rows: Iterable[Mapping[str, Any]], numbers: Sequence[str] = ()
) -> None:
    """`numbers` names further columns."""
    schema = pa.schema({"id": _TEXT, **COLUMNS[name], **dict.fromkeys(numbers, pa.float64())})
    with parquet.ParquetWriter(folder / f"{name}.parquet", schema) as writer:
        for batch in batched(rows):
            writer.write_table(pa.Table.from_pylist(batch, schema))


def read_rows(folders: Sequence[Path], name: str) -> Iterator[dict[str, Any]]:
    for folder in folders:
        with parquet.ParquetFile(folder / f"{name}.parquet") as file:
            for batch in file.iter_batches(ROWS_PER_GROUP, use_threads=False):
                yield from batch.to_pylist()


def count_rows(folders: Sequence[Path], name: str) -> int:
    return sum(parquet.read_metadata(folder / f"{name}.parquet").num_rows for folder in folders)


def read_prompts(folders: Sequence[Path]) -> dict[str, Prompt]:
    voiced = [folder for folder in folders if (folder / "voices.parquet").exists()]
    voices = {row["id"]: Voice(row["text"], row["codes"]) for row in read_rows(voiced, "voices")}
    rows = read_rows(folders, "prompts")
    return {row["id"]: Prompt(**row, voice=voices.get(row["id"])) for row in rows}


def write_candidates(folder: Path, candidates: Iterable[Candidate]) -> None:
    write_rows(folder, "codes", map(vars, candidates))


def read_candidates(folders: Sequence[Path]) -> Iterator[Candidate]:
    return (Candidate(**row) for row in read_rows(folders, "codes"))


def write_clips(folder: Path, clips: Iterable[Clip]) -> None:
    rows = ({"id": c.id, "prompt_id": c.prompt_id, "flac": c.waveform.to_flac()} for c in clips)
    write_rows(folder, "audio", rows)


def clip_ids(folder: Path) -> Iterator[tuple[str, str]]:
    """Each clip's id and its prompt's, without reading any audio."""
    table = parquet.read_table(folder / "audio.parquet", columns=["id", "prompt_id"])
    return zip(*table.to_pydict().values(), strict=True)


def read_clip(folder: Path, clip_id: str) -> Waveform:
    table = parquet.read_table(folder / "audio.parquet", filters=[("id", "==", clip_id)])
    return read_audio(io.BytesIO(table["flac"][0].as_py()))


def read_clips(
    folders: Sequence[Path], at_most: int | None = None, prompts: Container[str] | None = None
) -> Iterator[Clip]:
    """All clips or those of `prompts`; or `at_most`, picked at random but always the same."""
    total = count_rows(folders, "audio")
    picked = set(np.random.default_rng(0).permutation(total)[:at_most].tolist())
    for index, row in enumerate(read_rows(folders, "audio")):
        if index in picked and (prompts is None or row["prompt_id"] in prompts):
            yield Clip(row["id"], row["prompt_id"], read_audio(io.BytesIO(row["flac"])))

"""The files inside artifacts. Each is one Parquet table per shard."""

import io
import itertools
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from tqdm import tqdm

from preftts.data.audio import Waveform, read_audio
from preftts.data.records import Candidate, Prompt, Voice
from preftts.scoring.metrics.built_in import GUARDS, RECORDED_GUARDS
from preftts.scoring.metrics.metric import BUILT_IN
from preftts.text.error_rates import RATES

if TYPE_CHECKING:
    import pandas as pd

ROWS_PER_GROUP = 256
HISTORY, REPORT, SETS, COUNTS = "history.csv", "report.md", "sets.jsonl", "counts.json"

type Folders = Sequence[PathLike[str] | None]  # None for a measurement that was not asked for

_TEXT = pa.string()
_DERIVED = [name for name, metric in BUILT_IN.items() if not metric.mos_scorer]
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
    "faults": {"prompt_id": _TEXT, "faults": pa.list_(_TEXT), "is_voiced": pa.bool_()}
    | dict.fromkeys((*GUARDS, *RECORDED_GUARDS.values()), pa.float64()),
    "scores": {"prompt_id": _TEXT, "transcript": _TEXT, "broken": _TEXT}
    | dict.fromkeys(("said", "heard"), pa.list_(_TEXT))  # NV-CER's tokens, for any other weight
    | {"faults": pa.list_(_TEXT)}
    | dict.fromkeys((*_DERIVED, *RECORDED_GUARDS.values()), pa.float64())
    | dict.fromkeys(_COUNTS, pa.int32()),
}


@dataclass(frozen=True)
class StoredClip:
    id: str
    prompt_id: str
    waveform: Waveform


def batched[Item](items: Iterable[Item], size: int = ROWS_PER_GROUP) -> Iterator[list[Item]]:
    return map(list, itertools.batched(items, size, strict=False))


def write_rows(
    folder: Path, name: str, rows: Iterable[Mapping[str, Any]], numbers: Sequence[str] = ()
) -> None:
    """`numbers` names further columns."""
    schema = pa.schema({"id": _TEXT, **COLUMNS[name], **dict.fromkeys(numbers, pa.float64())})
    with parquet.ParquetWriter(folder / f"{name}.parquet", schema) as writer:
        for batch in batched(rows):
            writer.write_table(pa.Table.from_pylist(batch, schema))


def read_rows(folders: Folders, name: str) -> Iterator[dict[str, Any]]:
    for path in _files(folders, name):
        with parquet.ParquetFile(path) as file:
            for batch in file.iter_batches(ROWS_PER_GROUP, use_threads=False):
                yield from batch.to_pylist()


def count_rows(folders: Folders, name: str) -> int:
    return sum(parquet.read_metadata(path).num_rows for path in _files(folders, name))


def _files(folders: Folders, name: str) -> list[Path]:
    return [Path(folder, f"{name}.parquet") for folder in folders if folder]


def read_scores(folders: Folders) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(read_rows(folders, "scores"))


def write_history(folder: Path, history: Sequence[Mapping[str, float]]) -> None:
    import pandas as pd

    pd.DataFrame(history).to_csv(folder / HISTORY, index=False, float_format="%.6g")


def write_report(folder: Path, paragraphs: Iterable[str]) -> None:
    (folder / REPORT).write_text("\n\n".join(paragraphs) + "\n", "utf-8")


def read_prompts(folders: Folders) -> dict[str, Prompt]:
    voiced = [path.parent for path in _files(folders, "voices") if path.exists()]
    voices = {row["id"]: Voice(row["text"], row["codes"]) for row in read_rows(voiced, "voices")}
    rows = read_rows(folders, "prompts")
    return {row["id"]: Prompt(**row, voice=voices.get(row["id"])) for row in rows}


def write_candidates(folder: Path, candidates: Iterable[Candidate]) -> None:
    write_rows(folder, "codes", (candidate.row for candidate in candidates))


def read_candidates(folders: Folders, codebooks: int = 1) -> Iterator[Candidate]:
    return (Candidate.from_row(row, codebooks) for row in read_rows(folders, "codes"))


def write_clips(folder: Path, clips: Iterable[StoredClip]) -> None:
    rows = ({"id": c.id, "prompt_id": c.prompt_id, "flac": c.waveform.to_flac()} for c in clips)
    write_rows(folder, "audio", rows)


def clip_ids(folder: Path) -> Iterator[tuple[str, str]]:
    """Each clip's id and its prompt's, without reading any audio."""
    table = parquet.read_table(folder / "audio.parquet", columns=["id", "prompt_id"])
    return zip(*table.to_pydict().values(), strict=True)


def read_clip(folder: Path, clip_id: str) -> Waveform:
    table = parquet.read_table(folder / "audio.parquet", filters=[("id", "==", clip_id)])
    return read_audio(io.BytesIO(table["flac"][0].as_py()))


def clip_batches(
    folder: PathLike[str], size: int, prompts: Container[str] | None = None
) -> Iterator[list[StoredClip]]:
    """With a progress bar for the job's log."""
    clips = read_clips([folder], prompts=prompts)
    return batched(tqdm(clips, total=count_rows([folder], "audio"), unit="clip"), size)


def read_clips(
    folders: Folders, at_most: int | None = None, prompts: Container[str] | None = None
) -> Iterator[StoredClip]:
    """All clips or those of `prompts`; or `at_most`, picked at random but always the same."""
    total = count_rows(folders, "audio")
    picked = set(np.random.default_rng(0).permutation(total)[:at_most].tolist())
    for index, row in enumerate(read_rows(folders, "audio")):
        if index in picked and (prompts is None or row["prompt_id"] in prompts):
            yield StoredClip(row["id"], row["prompt_id"], read_audio(io.BytesIO(row["flac"])))

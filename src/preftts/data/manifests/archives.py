"""Shards that hold their own audio: WebDataset's tar files and CosyVoice's Parquet."""

import tarfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from preftts.common.errors import InputError
from preftts.data.json_lines import Entry, Row, json_object
from preftts.data.manifests.dialects import renamed
from preftts.data.text_files import MAX_LINE
from preftts.text.tags import INSTRUCTION_END

AUDIO_SUFFIXES = ("wav", "flac", "mp3", "ogg", "opus")

Members = dict[str, tarfile.TarInfo]  # of one sample, by suffix


def shard_entries(path: Path) -> Iterator[Entry]:
    """By its contents, since CosyVoice's Parquet files end in `.tar`."""
    try:
        with path.open("rb") as file:
            is_parquet = file.read(4) == b"PAR1"
        yield from _parquet(path) if is_parquet else _tar(path)
    except (OSError, tarfile.TarError, ValueError) as error:
        yield str(path), InputError(f"is not a whole, uncompressed tar or Parquet file: {error}")


def _tar(path: Path) -> Iterator[Entry]:
    samples: dict[str, Members] = defaultdict(dict)
    with tarfile.open(path, "r:") as tar:
        for member in tar:
            key, _, suffix = member.name.rpartition(".")
            if member.isfile() and not Path(member.name).name.startswith("."):
                if suffix.lower() in samples[key]:
                    yield f"{path}, {key}", InputError(f"{member.name} is in the shard twice")
                samples[key][suffix.lower()] = member
        # tarfile takes a file that breaks off between two members for a whole one.
        tar.fileobj.seek(tar.offset)
        if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it breaks off")
        for key, members in samples.items():
            if not members.keys().isdisjoint((*AUDIO_SUFFIXES, "txt", "json")):
                yield f"{path}, {key}", _sample(path, tar, key, members)


def _sample(path: Path, tar: tarfile.TarFile, key: str, members: Members) -> Row | InputError:
    texts = {}
    for suffix in members.keys() & {"txt", "json"}:
        if members[suffix].size > MAX_LINE or not (file := tar.extractfile(members[suffix])):
            return InputError(f"its .{suffix} has over {MAX_LINE} bytes")
        try:
            texts[suffix] = file.read().decode("utf-8-sig")
        except UnicodeDecodeError:
            return InputError(f"its .{suffix} is not UTF-8 text")
    if isinstance(fields := json_object(texts.get("json", "{}")), InputError):
        return fields
    if not (audio := next((members[s] for s in AUDIO_SUFFIXES if s in members), None)):
        return InputError("has no audio in the shard")
    row = {"id": Path(key).name} | renamed(fields)
    if "txt" in texts:
        row["text"] = texts["txt"].strip()
    return row | {"audio": f"{path.absolute()}#bytes={audio.offset_data},{audio.size}"}


def _parquet(path: Path) -> Iterator[Entry]:
    from pyarrow import parquet, types

    from preftts.data.audio.recordings import PARQUET_AUDIO

    schema = parquet.read_schema(path)
    plain = (types.is_string, types.is_large_string, types.is_integer, types.is_floating)
    columns = [field.name for field in schema if any(test(field.type) for test in plain)]
    for number, fields in enumerate(parquet.read_table(path, columns=columns).to_pylist()):
        row = renamed(fields)
        if PARQUET_AUDIO in schema.names:
            row["audio"] = f"{path.absolute()}#row={number}"
        if row.get("text") and (instruction := row.pop("instruct", None)):
            row["text"] = (
                str(instruction).removesuffix(INSTRUCTION_END) + INSTRUCTION_END + row["text"]
            )
        yield f"{path}, row {number + 1}", row

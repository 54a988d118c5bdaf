"""Which reader a file or folder needs, and where its paths start."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from preftts.common.errors import InputError
from preftts.data.json_lines import Entry, json_entries
from preftts.data.manifests.archives import shard_entries
from preftts.data.manifests.delimited import seed_entries, table_entries
from preftts.data.manifests.dialects import is_foreign, translated
from preftts.data.manifests.kaldi import kaldi_entries
from preftts.data.manifests.lhotse import is_lhotse, lhotse_entries
from preftts.data.sources import Source
from preftts.data.text_files import filled_lines, first_character

KALDI_FILES = ("wav.scp", "text", "segments")
USUAL_NAMES = ("wav.scp", "manifest.jsonl", "metadata.csv", "meta.lst", "data.list", "text")
SHARD_SUFFIXES = (".tar", ".parquet")
PATHS_TRIED = 20


def manifest_entries(path: Path) -> tuple[list[Entry], Path]:
    """The rows, and the folder that their paths are relative to."""
    if path.is_dir():
        if named := next((path / n for n in USUAL_NAMES if (path / n).is_file()), None):
            return manifest_entries(named)
        if shards := sorted(p for p in path.glob("[!.]*") if p.suffix in SHARD_SUFFIXES):
            return [entry for shard in shards for entry in shard_entries(shard)], path
        raise InputError(f"{path}: holds no shards, and none of {', '.join(USUAL_NAMES)}")
    if not path.exists():
        raise InputError(f"{path} does not exist")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in SHARD_SUFFIXES:
        return list(shard_entries(path)), path.parent
    if path.name in KALDI_FILES:
        return _from_a_recipe(kaldi_entries(path.parent), path)
    is_json = first_character(path) in ("{", "[", "")
    if suffix == ".lst" and not is_json:
        return list(seed_entries(path)), path.parent
    if suffix == ".list" and not is_json:
        return list(_listed_shards(path)), path.parent
    if suffix in (".csv", ".tsv") or (suffix == ".txt" and not is_json):
        return table_entries(path), path.parent
    entries = list(json_entries(path))
    first = next((row for _, row in entries if isinstance(row, dict)), {})
    if is_lhotse(first):
        return _from_a_recipe(lhotse_entries(path, entries), path)
    if is_foreign(first):
        return _from_a_recipe(translated(entries), path)
    return translated(entries), path.parent


def _listed_shards(path: Path) -> Iterator[Entry]:
    names = [line for _, line in filled_lines(path)]
    folder = _starting_folder(names[:PATHS_TRIED], path)
    for name in names:
        # CosyVoice lists absolute paths, which a moved corpus no longer has.
        moved = path.parent / Path(name).name
        stays = Source(folder / name).exists() or not Source(moved).exists()
        yield from shard_entries(folder / name if stays else moved)


def _from_a_recipe(entries: Iterable[Entry], path: Path) -> tuple[list[Entry], Path]:
    entries = list(entries)
    names = (row.get("audio") for _, row in entries if isinstance(row, dict))
    tried = list(islice((name for name in names if isinstance(name, str)), PATHS_TRIED))
    return entries, _starting_folder(tried, path)


def _starting_folder(names: list[str], path: Path) -> Path:
    """Toolkits write paths from their recipe's folder, which lies somewhere above the list."""
    for folder in (path.parent, *path.resolve().parents):
        for name in names:
            with suppress(InputError):  # its row will say so
                if Source.parse(name, folder).exists():
                    return folder
    return path.parent

"""Any manifest as JSON Lines whose every clip is a file of its own."""

import os
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from preftts.common.files import write_if_changed
from preftts.common.hashing import digest
from preftts.data.audio.recordings import read_recording
from preftts.data.json_lines import encode_rows
from preftts.data.manifests.reading import audio_sources
from preftts.data.records import Utterance
from preftts.data.sources import Source


def converted_manifest(utterances: Sequence[Utterance], out: Path) -> bytes:
    """What to write to `out`. Clips that lie inside other files are written beside it."""
    rows, folder = [], out.parent.resolve()
    for row in tqdm(utterances, "writing", unit="row", disable=None, leave=False):
        files = {
            field: _extracted(source, row.where, out) if source.part else source.file
            for field, source in audio_sources(row).items()
        }
        paths = {f: os.path.relpath(p.parent.resolve() / p.name, folder) for f, p in files.items()}
        rows.append(row.row | {"id": row.prompt.id} | paths)
    return encode_rows(rows)


def _extracted(source: Source, where: str, out: Path) -> Path:
    """Named by a digest, since an id could lead out of the folder."""
    name = digest([str(source.file.resolve()), source.part])[:20]
    path = out.with_suffix(".audio") / name[:2] / f"{name}.flac"
    write_if_changed(path, read_recording(source, where).to_flac())
    return path

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NotRequired, TypedDict

from preftts.common.errors import InputError, raise_problems
from preftts.common.hashing import file_digest
from preftts.data.manifests.reading import read_manifest
from preftts.data.sources import Source
from preftts.pipeline.job import Job
from preftts.pipeline.stage import AudioNode, Local, stage
from preftts.pipeline.stages.data.corpus import CorpusNode
from preftts.pipeline.store import formats


class ClipRow(TypedDict):
    id: str
    where: str
    path: str
    part: str
    sha256: NotRequired[str]  # of the file as it was when the job was planned


@stage("ingest", version=1)
class Ingest(AudioNode):
    """Bring one shard's audio into the store, from a manifest or from the demo's corpus."""

    rows: str | None = None  # the digest of `content`
    content: Local[list[ClipRow] | None] = None  # also None in a clone without the manifest
    manifest: Local[str] = ""
    corpus: CorpusNode | None = None
    picks: dict[str, str] | None = None  # the corpus's clips that are the rows' voice prompts

    @property
    def is_private(self) -> bool:
        return bool(self.manifest)

    def run(self, job: Job) -> None:
        rows = self._generated(self.corpus) if self.corpus else self.content
        if rows is None:
            raise InputError(f"this job needs {self.manifest}, which does not exist here")
        formats.write_clips(job.out, _clips(rows))

    def _generated(self, corpus: CorpusNode) -> list[ClipRow]:
        rows = {row.prompt.id: row for row in read_manifest(corpus.folder / "manifest.jsonl")}
        picks = self.picks or {}
        return [
            ClipRow(id=name, where=row.where, path=str(rows[picks.get(name, name)].audio), part="")
            for name, row in rows.items()
        ]


def _clips(rows: list[ClipRow]) -> Iterator[formats.StoredClip]:
    from preftts.data.audio.recordings import read_recording

    problems, sha256 = [], cache(file_digest)  # many rows may lie in one file
    for row in rows:
        path = Path(row["path"])
        try:
            waveform = read_recording(Source(path, row["part"]), row["where"])
        except InputError as error:
            problems.append(str(error))
            continue
        yield formats.StoredClip(row["id"], row["id"], waveform)
        if "sha256" in row and sha256(path) != row["sha256"]:
            problems.append(f"{row['where']}: {path} changed during the run; run it again")
    raise_problems(problems)

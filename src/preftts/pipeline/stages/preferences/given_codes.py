from collections.abc import Iterator
from typing import TypedDict

from pydantic import JsonValue

from preftts.common.errors import InputError, naming_the_item, raise_problems
from preftts.data.codes import checked_codes
from preftts.data.records import Candidate
from preftts.pipeline.job import Job
from preftts.pipeline.stage import AudioNode, CodesNode, Local, Resources, WeightsNode, stage
from preftts.pipeline.store import formats
from preftts.pipeline.store.artifacts import fingerprint


class GivenRow(TypedDict):
    id: str
    prompt_id: str
    where: str
    codes: JsonValue  # None if its audio is to be encoded
    truncated: bool
    codec: JsonValue  # the fingerprint of the codec that the codes are for, if it is known


@stage("given_codes", version=1, resources=Resources(jobs_per_gpu=4))
class GivenCodes(CodesNode):
    """The codes of one shard of an arm's `preferences` file."""

    rows: str  # the digest of `content`
    content: Local[list[GivenRow]]
    audio: AudioNode | None
    codec: WeightsNode

    def run(self, job: Job) -> None:
        formats.write_candidates(job.out, self._candidates(job))

    def _candidates(self, job: Job) -> Iterator[Candidate]:
        codec, problems = job.backends.load_codec(self.codec.folder, job.device), []
        rows, own = {row["id"]: row for row in self.content}, fingerprint(self.codec.folder)
        for row in (row for row in self.content if row["codes"] is not None):
            try:
                if row["codec"] not in (None, own):
                    raise InputError("its codes are those of another codec than this experiment's")
                codes = checked_codes(row["codes"], codec.codebooks, codec.code_count)
                yield Candidate(row["id"], row["prompt_id"], codes, row["truncated"])
            except InputError as error:
                problems.append(f"{row['where']}: {error}")
        raise_problems(problems)
        for clips in (
            formats.clip_batches(self.audio, job.compute.scoring_batch) if self.audio else ()
        ):
            encoded = naming_the_item(
                lambda batch: codec.encode([clip.waveform for clip in batch]),
                clips,
                lambda clip: rows[clip.id]["where"],
            )
            for clip, (codes,) in zip(clips, encoded, strict=True):
                row = rows[clip.id]
                yield Candidate(clip.id, row["prompt_id"], codes, row["truncated"])

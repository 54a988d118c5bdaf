from collections.abc import Iterator

from preftts.common.errors import naming_the_item
from preftts.data.codes import Codes
from preftts.data.records import Candidate
from preftts.pipeline.job import Job
from preftts.pipeline.stage import AudioNode, CodesNode, Resources, WeightsNode, stage
from preftts.pipeline.store import formats


@stage("encode", version=1, resources=Resources(jobs_per_gpu=4))
class Encode(CodesNode):
    """The codes of one shard's recordings."""

    codec: WeightsNode
    audio: AudioNode
    shifts: int

    def run(self, job: Job) -> None:
        codec = job.backends.load_codec(self.codec.folder, job.device)

        def encode(clips: list[formats.StoredClip]) -> list[list[Codes]]:
            return codec.encode([clip.waveform for clip in clips], self.shifts)

        def candidates() -> Iterator[Candidate]:
            for clips in formats.clip_batches(self.audio, job.compute.scoring_batch):
                encoded = naming_the_item(encode, clips, lambda clip: f"clip {clip.id}")
                for clip, shifts in zip(clips, encoded, strict=True):
                    for shift, codes in enumerate(shifts):
                        yield Candidate(f"{clip.id}#{shift}", clip.prompt_id, codes)

        formats.write_candidates(job.out, candidates())

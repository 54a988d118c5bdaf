from collections.abc import Iterator

from tqdm import tqdm

from preftts.common.errors import naming_the_item
from preftts.data.audio import Waveform
from preftts.data.records import Candidate
from preftts.pipeline.job import Job
from preftts.pipeline.stage import AudioNode, CodesNode, Resources, WeightsNode, stage
from preftts.pipeline.store import formats


@stage("decode", version=1, resources=Resources(jobs_per_gpu=4))
class Decode(AudioNode):
    """The audio of one shard's codes."""

    codec: WeightsNode
    codes: CodesNode
    voices: AudioNode | None  # for a codec that takes the timbre from them

    def run(self, job: Job) -> None:
        codec = job.backends.load_codec(self.codec.folder, job.device)
        voices = {clip.id: clip.waveform for clip in formats.read_clips([self.voices])}
        candidates = tqdm(list(formats.read_candidates([self.codes], codec.codebooks)), "decoding")

        def decode(batch: list[Candidate]) -> list[Waveform]:
            return codec.render([c.codes for c in batch], [voices.get(c.prompt_id) for c in batch])

        def clips() -> Iterator[formats.StoredClip]:
            for batch in formats.batched(candidates, job.compute.scoring_batch):
                waveforms = naming_the_item(decode, batch, lambda c: f"clip {c.id}")
                for candidate, waveform in zip(batch, waveforms, strict=True):
                    yield formats.StoredClip(candidate.id, candidate.prompt_id, waveform)

        formats.write_clips(job.out, clips())

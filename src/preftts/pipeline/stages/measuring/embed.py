from preftts.common.registry import Pinned
from preftts.pipeline.job import Job
from preftts.pipeline.stage import AudioNode, EmbeddingsNode, Resources, stage
from preftts.pipeline.store import formats
from preftts.scoring import measuring
from preftts.scoring.registry import load_speaker_encoder
from preftts.training.settings import Precision


@stage("embed", version=1, resources=Resources(jobs_per_gpu=4))
class Embed(EmbeddingsNode):
    """Each clip's speaker embedding."""

    audio: AudioNode
    scorer: Pinned
    precision: Precision

    def run(self, job: Job) -> None:
        from preftts.scoring.precision import lower_precision

        encoder = load_speaker_encoder(self.scorer.loadable, job.device)
        lower_precision(encoder, self.precision, job.device)
        rows = (
            {"id": clip.id, "embedding": None if vector is None else vector.tobytes()}
            for clips in formats.clip_batches(self.audio, job.compute.scoring_batch)
            for clip, vector in zip(
                clips, measuring.embed(encoder, [clip.waveform for clip in clips]), strict=True
            )
        )
        formats.write_rows(job.out, "embeddings", rows)

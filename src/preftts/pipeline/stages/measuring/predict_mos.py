from preftts.common.registry import Pinned
from preftts.pipeline.job import Job
from preftts.pipeline.stage import AudioNode, Resources, ValuesNode, stage
from preftts.pipeline.store import formats
from preftts.scoring.measuring import predict_mos
from preftts.scoring.registry import load_quality_scorer


@stage("predict_mos", version=1, resources=Resources(jobs_per_gpu=4))
class PredictMos(ValuesNode):
    """The opinion scores that one quality scorer predicts."""

    audio: AudioNode
    scorer: Pinned

    def run(self, job: Job) -> None:
        scorer = load_quality_scorer(self.scorer.loadable, job.device)
        rows = (
            {"id": clip.id, "metric": metric, "value": value}
            for (clip,) in formats.clip_batches(self.audio, 1)
            for metric, value in predict_mos([scorer], clip.waveform).items()
        )
        formats.write_rows(job.out, "ratings", rows)

from collections.abc import Sequence

from tqdm import tqdm

from preftts.from_scratch.shapes import ConvShape
from preftts.pipeline.job import Job
from preftts.pipeline.stage import AudioNode, Resources, WeightsNode, stage
from preftts.pipeline.store import formats
from preftts.training.settings import Schedule


@stage("codec", version=1, resources=Resources(jobs_per_gpu=2, is_long=True, trains="network"))
class TrainCodec(WeightsNode):
    """Train the small codec on recordings."""

    audio: Sequence[AudioNode]
    codes: int
    max_clips: int
    refiner: ConvShape
    schedule: Schedule
    seed: int

    def run(self, job: Job) -> None:
        from preftts.from_scratch.codec_training import train_codec

        clips = tqdm(formats.read_clips(self.audio, self.max_clips), "analysing")
        waveforms, run = (clip.waveform for clip in clips), job.training_run(self.seed)
        train_codec(waveforms, self.codes, self.refiner, self.schedule, run).save(job.out)

from typing import Literal

from preftts.from_scratch.shapes import CODEC_RATE
from preftts.pipeline.job import Job
from preftts.pipeline.stage import AudioNode, ContoursNode, stage
from preftts.pipeline.store import formats


@stage("pitch", version=1)
class Pitch(ContoursNode):
    """Each clip's F0, with the cepstra that align it with another."""

    audio: AudioNode
    tracker: Literal["harvest", "autocorrelation"]
    rate: int | None  # of the generated audio, where it matters and is not CODEC_RATE

    def run(self, job: Job) -> None:
        from preftts.scoring.pitch.contours import track_pitch

        rows = (
            {"id": clip.id, "f0": contour.f0.tobytes(), "cepstra": contour.cepstra.tobytes()}
            for (clip,) in formats.clip_batches(self.audio, 1)
            for contour in [track_pitch(clip.waveform, self.tracker, self.rate or CODEC_RATE)]
        )
        formats.write_rows(job.out, "contours", rows)

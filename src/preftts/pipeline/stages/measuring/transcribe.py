from collections.abc import Iterator

from preftts.common.registry import Pinned
from preftts.pipeline.job import Job
from preftts.pipeline.stage import (
    AudioNode,
    PromptsNode,
    Resources,
    TranscriptsNode,
    WeightsNode,
    stage,
)
from preftts.pipeline.store import formats
from preftts.scoring import measuring
from preftts.scoring.registry import load_recogniser
from preftts.training.settings import Precision


@stage("transcribe", version=1, resources=Resources(jobs_per_gpu=4))
class Transcribe(TranscriptsNode):
    """What a recogniser hears in the clips of these prompts."""

    audio: AudioNode
    prompts: PromptsNode
    scorer: Pinned
    precision: Precision = "float32"
    model: WeightsNode | None = None  # the recogniser, if the workflow trains it

    def run(self, job: Job) -> None:
        from preftts.scoring.precision import lower_precision

        name = f"trained:{self.model.folder}" if self.model else self.scorer.loadable
        lower_precision(recogniser := load_recogniser(name, job.device), self.precision, job.device)
        prompts = formats.read_prompts([self.prompts])

        def rows() -> Iterator[dict[str, str]]:
            for clips in formats.clip_batches(self.audio, job.compute.scoring_batch, prompts):
                languages = [prompts[clip.prompt_id].language for clip in clips]
                texts = measuring.transcribe(recogniser, [c.waveform for c in clips], languages)
                for clip, text in zip(clips, texts, strict=True):
                    yield {"id": clip.id, "prompt_id": clip.prompt_id, "transcript": text}

        formats.write_rows(job.out, "transcripts", rows())

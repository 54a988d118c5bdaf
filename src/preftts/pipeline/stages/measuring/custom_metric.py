from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from preftts.common.registry import Pinned
from preftts.pipeline.job import Job
from preftts.pipeline.stage import AudioNode, Resources, stage
from preftts.pipeline.stages.bases.measured import Measured
from preftts.pipeline.store import formats
from preftts.scoring.clip import Clip
from preftts.scoring.metrics.registry import find_metric
from preftts.scoring.scorer import score_clips
from preftts.text.error_rates import Counting
from preftts.text.tags import Tags, TagSettings


@stage("custom_metric", version=1, resources=Resources(jobs_per_gpu=4))
class CustomMetric(Measured[Literal["ratings"]]):
    """A user's metric. It may be costly, so its values are kept apart from the derived scores."""

    audio: AudioNode
    voice_audio: AudioNode
    metric: Pinned
    tags: TagSettings

    def run(self, job: Job) -> None:
        formats.write_rows(job.out, "ratings", self._values())

    def _values(self) -> Iterator[dict[str, object]]:
        metric, prompts = find_metric(self.metric.loadable), formats.read_prompts([self.prompts])
        ids = [pair for pair in formats.clip_ids(self.audio.folder) if pair[1] in prompts]
        voices = {clip.id: clip.waveform for clip in formats.read_clips([self.voice_audio])}
        clips = self.clips(ids, Counting(Tags(**self.tags)))

        def with_audio() -> Iterator[tuple[str, Clip]]:
            for (own,), clip in zip(
                formats.clip_batches(self.audio, 1, prompts), clips, strict=True
            ):
                voice, measured = voices.get(own.prompt_id), {*clip.measured, "audio"}
                heard = replace(clip, measured=measured, audio=own.waveform, voice=voice)
                yield f"clip {own.id}", heard

        for (name, _), fields in zip(ids, score_clips(with_audio(), [metric]), strict=True):
            yield {"id": name, "metric": metric.name, "value": fields[metric.name]}

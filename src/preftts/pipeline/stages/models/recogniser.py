from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from tqdm import tqdm

from preftts.data.audio import Waveform
from preftts.data.subset import rare_tags_first
from preftts.from_scratch.shapes import ConvShape
from preftts.pipeline.job import Job
from preftts.pipeline.stage import AudioNode, CodesNode, PromptsNode, Resources, WeightsNode, stage
from preftts.pipeline.stages.data.subset import tags_by_prompt
from preftts.pipeline.store import formats
from preftts.text.normalise import normalise
from preftts.text.tags import Tags, TagSettings
from preftts.text.tokens import tagged_characters
from preftts.training.settings import Schedule

RARE_SHARE = 0.25  # of a tagged corpus, which is also heard at its other shifts


@stage("recogniser", version=1, resources=Resources(jobs_per_gpu=2, is_long=True, trains="network"))
class TrainRecogniser(WeightsNode):
    """Train the small recogniser on recordings, and on what the codec makes of them."""

    codec: WeightsNode
    audio: Sequence[AudioNode]
    prompts: Sequence[PromptsNode]
    codes: Sequence[CodesNode]
    max_clips: int
    shape: ConvShape
    schedule: Schedule
    seed: int
    tags: TagSettings | None  # if it is to write them

    def run(self, job: Job) -> None:
        from preftts.from_scratch.recogniser_training import train_recogniser

        clips, run = tqdm(self._transcribed_clips(job), "preparing"), job.training_run(self.seed)
        train_recogniser(clips, self.shape, self.schedule, run).save(job.out)

    def _transcribed_clips(self, job: Job) -> Iterator[tuple[Waveform, Sequence[str]]]:
        codec = job.backends.load_codec(self.codec.folder, job.device)
        prompts, shifts = formats.read_prompts(self.prompts), defaultdict(list)
        for candidate in formats.read_candidates(self.codes, codec.codebooks):
            shifts[candidate.prompt_id].append(candidate.codes)
        tags, rare, clips = None, set(), formats.read_clips(self.audio, self.max_clips)
        if self.tags:
            tags, order = (
                Tags(**self.tags),
                rare_tags_first(tags_by_prompt(self.prompts, self.tags)),
            )
            picked = list(islice(order, self.max_clips))
            rare = set(picked[: int(RARE_SHARE * len(picked))])
            clips = formats.read_clips(self.audio, prompts=set(picked))
        for clip in clips:
            prompt = prompts[clip.prompt_id]
            text: Sequence[str] = normalise(prompt.text, prompt.language)
            if tags:
                text = tagged_characters(tags.spoken(prompt.text), prompt.language)
            codes = shifts[prompt.id][0 if prompt.id in rare else -1 :]
            for waveform in (clip.waveform, *codec.decode(codes, [clip.waveform] * len(codes))):
                yield waveform, text

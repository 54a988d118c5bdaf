"""Train a recogniser on recordings and on what the codec makes of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from tqdm import tqdm

from preftts.data.audio import Waveform
from preftts.data.subset import rare_tags_first
from preftts.models.settings import ConvShape
from preftts.pipeline import formats
from preftts.pipeline.job import Job
from preftts.pipeline.stages.runs import load_codec, training_run
from preftts.pipeline.stages.views import tags_by_prompt
from preftts.recipes.recogniser import train_recogniser
from preftts.text.normalise import normalise
from preftts.text.tags import Tags
from preftts.text.tokens import tagged_characters
from preftts.training.settings import Schedule

RARE_SHARE = 0.25  # of a tagged corpus, which is also heard at its other shifts

Clips = Iterator[tuple[Waveform, Sequence[str]]]


def recogniser(job: Job) -> None:
    shape, schedule = ConvShape(**job.params["shape"]), Schedule(**job.params["schedule"])
    clips = tqdm(_transcribed_clips(job), "preparing")
    train_recogniser(clips, shape, schedule, training_run(job)).save(job.out)


def _transcribed_clips(job: Job) -> Clips:
    codec, prompts = load_codec(job), formats.read_prompts(job.inputs["prompts"])
    shifts = defaultdict(list)
    for candidate in formats.read_candidates(job.inputs["codes"]):
        shifts[candidate.prompt_id].append(candidate.codes)
    tags, rare = None, set()
    clips = formats.read_clips(job.inputs["audio"], job.params["max_clips"])
    if "tags" in job.params:
        tags = Tags(**job.params["tags"])
        picked = list(islice(rare_tags_first(tags_by_prompt(job)), job.params["max_clips"]))
        rare = set(picked[: int(RARE_SHARE * len(picked))])
        clips = formats.read_clips(job.inputs["audio"], prompts=set(picked))
    for clip in clips:
        prompt = prompts[clip.prompt_id]
        text: Sequence[str] = normalise(prompt.text, prompt.language)
        if tags:
            text = tagged_characters(tags.spoken(prompt.text), prompt.language)
        yield clip.waveform, text
        for codes in shifts[prompt.id][0 if prompt.id in rare else -1 :]:
            yield codec.decode(codes, clip.waveform), text

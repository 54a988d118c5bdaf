"""Train the reward recogniser on recordings and on what the codec makes of them."""

from collections.abc import Iterator

from tqdm import tqdm

from preftts.data.audio import Waveform
from preftts.models.settings import ConvShape
from preftts.pipeline import formats
from preftts.pipeline.job import Job
from preftts.pipeline.stages.codec import load_codec
from preftts.pipeline.stages.runs import training_run
from preftts.recipes.recogniser import train_recogniser
from preftts.text.normalise import normalise
from preftts.training.settings import Schedule


def recogniser(job: Job) -> None:
    shape, schedule = ConvShape(**job.params["shape"]), Schedule(**job.params["schedule"])
    clips = tqdm(_transcribed_clips(job), "preparing")
    train_recogniser(clips, shape, schedule, training_run(job)).save(job.out)


def _transcribed_clips(job: Job) -> Iterator[tuple[Waveform, str]]:
    codec, prompts = load_codec(job), formats.read_prompts(job.inputs["prompts"])
    codes = {c.prompt_id: c.codes for c in formats.read_candidates(job.inputs["codes"])}
    for clip in formats.read_clips(job.inputs["audio"], job.params["max_clips"]):
        prompt = prompts[clip.prompt_id]
        text = normalise(prompt.text, prompt.language)
        yield clip.waveform, text
        yield codec.decode(codes[prompt.id]), text

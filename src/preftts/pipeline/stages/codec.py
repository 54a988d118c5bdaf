"""Train the codec, and take audio to codes and back."""

from collections.abc import Callable

from tqdm import tqdm

from preftts.data.records import Candidate
from preftts.errors import InputError
from preftts.models.settings import ConvShape
from preftts.pipeline import formats
from preftts.pipeline.job import Job
from preftts.pipeline.stages.runs import load_codec, training_run
from preftts.recipes.codec import train_codec
from preftts.training.settings import Schedule


def codec(job: Job) -> None:
    params = job.params
    clips = tqdm(formats.read_clips(job.inputs["audio"], params["max_clips"]), "analysing")
    train_codec(
        (clip.waveform for clip in clips),
        params["codes"],
        ConvShape(**params["refiner"]),
        Schedule(**params["schedule"]),
        training_run(job),
    ).save(job.out)


def encode(job: Job) -> None:
    model, folders = load_codec(job), job.inputs["audio"]
    clips = tqdm(formats.read_clips(folders), "encoding", formats.count_rows(folders, "audio"))
    candidates = (
        Candidate(f"{clip.id}#{shift}", clip.prompt_id, codes)
        for clip in clips
        for shift, codes in enumerate(
            _named(clip.id, model.encode, clip.waveform, job.params["shifts"])
        )
    )
    formats.write_candidates(job.out, candidates)


def decode(job: Job) -> None:
    model = load_codec(job)
    voices = {clip.id: clip.waveform for clip in formats.read_clips(job.inputs.get("voices", []))}
    clips = (
        formats.Clip(
            c.id, c.prompt_id, _named(c.id, model.decode, c.codes, voices.get(c.prompt_id))
        )
        for c in tqdm(list(formats.read_candidates(job.inputs["codes"])), "decoding")
    )
    formats.write_clips(job.out, clips)


def _named[Result](clip: str, convert: Callable[..., Result], *arguments: object) -> Result:
    try:
        return convert(*arguments)
    except InputError as error:
        raise InputError(f"clip {clip}: {error}") from error

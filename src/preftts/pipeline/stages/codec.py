"""Train the codec, and take audio to codes and back."""

from tqdm import tqdm

from preftts.data.records import Candidate
from preftts.models.protocols import Codec
from preftts.models.settings import ConvShape
from preftts.models.world_codec import WorldCodec
from preftts.pipeline import formats
from preftts.pipeline.job import Job
from preftts.pipeline.stages.runs import training_run
from preftts.recipes.codec import train_codec
from preftts.training.settings import Schedule


def load_codec(job: Job) -> Codec:
    return WorldCodec.load(job.input("codec"))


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
        for shift, codes in enumerate(model.encode(clip.waveform, job.params["shifts"]))
    )
    formats.write_candidates(job.out, candidates)


def decode(job: Job) -> None:
    model = load_codec(job)
    candidates = tqdm(list(formats.read_candidates(job.inputs["codes"])), "decoding")
    clips = (formats.Clip(c.id, c.prompt_id, model.decode(c.codes)) for c in candidates)
    formats.write_clips(job.out, clips)

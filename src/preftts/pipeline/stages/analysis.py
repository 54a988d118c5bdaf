"""The measurements that need one shard's audio. Arrays are stored as their raw bytes."""

from collections.abc import Container, Iterator

from tqdm import tqdm

from preftts.models.settings import CODEC_RATE
from preftts.pipeline import formats
from preftts.pipeline.job import Job
from preftts.scoring import metrics
from preftts.scoring.pitch import track_pitch
from preftts.scoring.precision import lower_precision
from preftts.scoring.profiles import measure_profile
from preftts.scoring.registry import load_quality_scorer, load_recogniser, load_speaker_encoder


def transcribe(job: Job) -> None:
    name = f"trained:{job.input('model')}" if "model" in job.inputs else job.local["scorer"]
    recogniser = load_recogniser(name, job.device)
    lower_precision(recogniser, job.params.get("precision"), job.device)
    prompts = formats.read_prompts(job.inputs["prompts"])

    def rows() -> Iterator[dict[str, str]]:
        for clips in formats.batched(_clips(job, prompts), job.compute.scoring_batch):
            languages = [prompts[clip.prompt_id].language for clip in clips]
            texts = metrics.transcribe(recogniser, [clip.waveform for clip in clips], languages)
            for clip, text in zip(clips, texts, strict=True):
                yield {"id": clip.id, "prompt_id": clip.prompt_id, "transcript": text}

    formats.write_rows(job.out, "transcripts", rows())


def embed(job: Job) -> None:
    encoder = load_speaker_encoder(job.local["scorer"], job.device)
    lower_precision(encoder, job.params.get("precision"), job.device)
    rows = (
        {"id": clip.id, "embedding": None if vector is None else vector.tobytes()}
        for clips in formats.batched(_clips(job), job.compute.scoring_batch)
        for clip, vector in zip(
            clips, metrics.embed(encoder, [clip.waveform for clip in clips]), strict=True
        )
    )
    formats.write_rows(job.out, "embeddings", rows)


def pitch(job: Job) -> None:
    rows = (
        {"id": clip.id, "f0": contour.f0.tobytes(), "cepstra": contour.cepstra.tobytes()}
        for clip in _clips(job)
        for contour in [
            track_pitch(clip.waveform, job.params["tracker"], job.params.get("rate", CODEC_RATE))
        ]
    )
    formats.write_rows(job.out, "contours", rows)


def profile(job: Job) -> None:
    rows = ({"id": clip.id} | measure_profile(clip.waveform).to_row() for clip in _clips(job))
    formats.write_rows(job.out, "profiles", rows)


def assess(job: Job) -> None:
    name = job.local["scorer"]
    scorer = load_quality_scorer(name, job.device)
    rows = (
        {"id": clip.id, "metric": metric, "value": value}
        for clip in _clips(job)
        for metric, value in metrics.assess(scorer, clip.waveform).items()
    )
    formats.write_rows(job.out, "ratings", rows)


def _clips(job: Job, prompts: Container[str] | None = None) -> Iterator[formats.Clip]:
    folders = job.inputs["audio"]
    total = formats.count_rows(folders, "audio")
    yield from tqdm(formats.read_clips(folders, prompts=prompts), total=total, unit="clip")

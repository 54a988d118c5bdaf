"""Sample one shard of prompts."""

from preftts.pipeline import formats
from preftts.pipeline.job import Job
from preftts.pipeline.stages.runs import load_model
from preftts.sampling import sampler
from preftts.sampling.settings import Sampling


def sample(job: Job) -> None:
    candidates = sampler.sample(
        load_model(job),
        list(formats.read_prompts(job.inputs["prompts"]).values()),
        Sampling(**job.params["sampling"]),
        job.params["seed"],
        job.compute.sampling_batch,
    )
    formats.write_candidates(job.out, candidates)

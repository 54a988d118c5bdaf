"""Sample one shard of prompts."""

from preftts.pipeline import formats
from preftts.pipeline.job import Job
from preftts.pipeline.stages.runs import load_model, training_run
from preftts.sampling import sampler
from preftts.sampling.settings import Sampling
from preftts.training.memory import cast_weights


def sample(job: Job) -> None:
    model = load_model(job)
    cast_weights(model, training_run(job).precision)
    candidates = sampler.sample(
        model,
        list(formats.read_prompts(job.inputs["prompts"]).values()),
        Sampling(**job.params["sampling"]),
        job.params["seed"],
        job.compute.sampling_batch,
    )
    formats.write_candidates(job.out, candidates)

from typing import Literal

from preftts.common.registry import Pinned
from preftts.pipeline.job import Job
from preftts.pipeline.stage import PromptsNode, Resources, stage
from preftts.pipeline.stages.bases.checkpoint import UsesCheckpoint
from preftts.pipeline.store import formats
from preftts.sampling.settings import SAMPLERS, Sampler, Sampling


@stage("sample", version=1, resources=Resources(jobs_per_gpu=1))
class Sample(UsesCheckpoint[Literal["codes"]]):
    """Candidates for one shard of prompts."""

    prompts: PromptsNode
    sampling: Sampling
    seed: int
    sampler: Pinned

    def run(self, job: Job) -> None:
        from preftts.training.memory import cast_weights

        cast_weights(model := self.load_model(job), self.precision)
        sampler: Sampler = SAMPLERS.get(self.sampler.loadable)
        prompts = list(formats.read_prompts([self.prompts]).values())
        candidates = sampler(model, prompts, self.sampling, self.seed, job.compute.sampling_batch)
        formats.write_candidates(job.out, candidates)

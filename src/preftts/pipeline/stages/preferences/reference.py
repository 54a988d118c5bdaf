from typing import Literal

from preftts.pipeline.job import Job
from preftts.pipeline.stage import CodesNode, PromptsNode, Resources, stage
from preftts.pipeline.stages.bases.checkpoint import UsesCheckpoint
from preftts.pipeline.store import formats


@stage("reference", version=1, resources=Resources(jobs_per_gpu=1))
class Reference(UsesCheckpoint[Literal["logprobs"]]):
    """The starting model's log-probability of every candidate, once for all arms."""

    prompts: PromptsNode
    codes: CodesNode

    def run(self, job: Job) -> None:
        from preftts.models.lm.teacher_forcing import Example
        from preftts.training.logprobs import frozen_logprobs

        model, prompts = self.load_model(job), formats.read_prompts([self.prompts])
        candidates = [c for c in formats.read_candidates([self.codes]) if c.prompt_id in prompts]
        examples = [Example.of(model, prompts[c.prompt_id], c) for c in candidates]
        run = job.training_run(precision=self.precision)
        logprobs = frozen_logprobs(model, examples, job.compute.scoring_batch, run)
        rows = ({"id": c.id, "logprob": p} for c, p in zip(candidates, logprobs, strict=True))
        formats.write_rows(job.out, "logprobs", rows)

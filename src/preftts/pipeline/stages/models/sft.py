from typing import Literal

from preftts.pipeline.job import Job
from preftts.pipeline.stage import stage
from preftts.pipeline.stages.bases.checkpoint import UsesCheckpoint
from preftts.pipeline.stages.bases.supervised import SUPERVISED, Supervised
from preftts.pipeline.store import formats


@stage("sft", version=1, resources=SUPERVISED)
class Sft(Supervised, UsesCheckpoint[Literal["weights"]]):
    """Supervised fine-tuning on recordings."""

    learns_names: bool  # the corpus may bring new tags and speakers, which get tokens

    def run(self, job: Job) -> None:
        import torch

        model, prompts = self.load_model(job), list(formats.read_prompts(self.prompts).values())
        torch.manual_seed(self.seed)
        self.supervise(job, model, has_new_tokens=self.learns_names and model.learn_names(prompts))

from preftts.from_scratch.shapes import LlamaShape
from preftts.pipeline.job import Job
from preftts.pipeline.stage import WeightsNode, stage
from preftts.pipeline.stages.bases.supervised import SUPERVISED, Supervised
from preftts.pipeline.store import formats


@stage("pretrain", version=1, resources=SUPERVISED)
class Pretrain(Supervised):
    """Train a new LLaMA on the codes of recordings."""

    codec: WeightsNode
    shape: LlamaShape

    def run(self, job: Job) -> None:
        import torch

        from preftts.from_scratch.llama import LlamaSpeechLM

        prompts = list(formats.read_prompts(self.prompts).values())
        codec = job.backends.load_codec(self.codec.folder, job.device)
        vectors = codec.code_vectors
        torch.manual_seed(self.seed)
        self.supervise(job, LlamaSpeechLM.untrained(self.shape, prompts, codec.code_count, vectors))

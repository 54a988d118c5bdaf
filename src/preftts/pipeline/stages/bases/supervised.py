"""A stage that trains the language model on recordings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict

from preftts.common.errors import InputError
from preftts.pipeline.job import Job
from preftts.pipeline.stage import CodesNode, PromptsNode, Resources, WeightsNode
from preftts.pipeline.store import formats
from preftts.training.settings import Lora, Precision, Schedule

if TYPE_CHECKING:
    from preftts.models.protocols import SpeechLM

SUPERVISED = Resources(jobs_per_gpu=1, is_long=True, trains="lm")


@dataclass(frozen=True, eq=False, kw_only=True)
class Supervised(WeightsNode):
    prompts: Sequence[PromptsNode]
    codes: Sequence[CodesNode]
    schedule: Schedule
    code_noise: float
    seed: int
    precision: Precision
    lora: Lora | None
    join: int | None
    join_others: float | None

    def supervise(self, job: Job, model: SpeechLM, has_new_tokens: bool = False) -> None:
        from preftts.training.joining import JoinedExamples
        from preftts.training.lora import adapted
        from preftts.training.supervised import train_supervised

        prompts = formats.read_prompts(self.prompts)
        encoded = [c for c in formats.read_candidates(self.codes) if c.prompt_id in prompts]
        examples = JoinedExamples(model, prompts, encoded, self.join or 1, self.join_others or 0.0)
        if not (recordings := len({candidate.prompt_id for candidate in encoded})):
            raise InputError("no row of the splits that this phase trains on has a recording")
        print(f"{recordings} of {len(prompts)} rows have audio")
        adapter = adapted(model, self.lora, self.seed)
        if has_new_tokens:
            model.backbone.get_input_embeddings().requires_grad_(True)
        # An epoch is as long as the recordings, however many shifts each was encoded at.
        steps, run = self.schedule.over(recordings), job.training_run(self.seed, self.precision)
        history = train_supervised(model, examples, steps, self.code_noise, run)
        if job.process:
            return
        formats.write_history(job.out, history)
        if adapter:
            adapter.merge()  # so that an arm's adapter never stands on another
        model.save(job.out / "{}_{}".format(*self.schedule.length))


class SupervisedFields(TypedDict):
    prompts: Sequence[PromptsNode]
    codes: Sequence[CodesNode]
    schedule: Schedule
    code_noise: float
    seed: int
    lora: Lora | None
    join: int | None
    join_others: float | None

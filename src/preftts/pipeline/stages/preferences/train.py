import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from preftts.common.registry import Pinned
from preftts.data.json_lines import read_rows
from preftts.pipeline.backends import ADAPTER
from preftts.pipeline.job import Job
from preftts.pipeline.stage import (
    CodesNode,
    Local,
    LogprobsNode,
    PromptsNode,
    Resources,
    SetsNode,
    stage,
)
from preftts.pipeline.stages.bases.checkpoint import UsesCheckpoint
from preftts.pipeline.store import formats
from preftts.pipeline.store.artifacts import link_tree
from preftts.preference.groups import Group, Member, Origin, PreferenceSet, grouped, member_id
from preftts.training.settings import Lora, PreferenceLoss, Schedule


@stage("train", version=1, resources=Resources(jobs_per_gpu=1, trains="lm"))
class Train(UsesCheckpoint[Literal["weights"]]):
    """Train one arm on its preference sets."""

    prompts: Sequence[PromptsNode]
    sets: SetsNode
    codes: Mapping[Origin, Sequence[CodesNode]]
    reference: Mapping[Origin, Sequence[LogprobsNode]]
    loss: PreferenceLoss  # with the objective's identity in place of its name
    objective: Local[Pinned]
    schedule: Schedule
    saved_steps: list[int]
    seed: int
    lora: Lora | None

    def run(self, job: Job) -> None:
        from preftts.training.lora import adapted
        from preftts.training.preference import train_on_preferences, training_sets

        model, start, saved = (
            self.load_model(job),
            self.checkpoint_folder,
            job.scratch / "checkpoints",
        )
        named, _ = read_rows(self.sets.folder / formats.SETS, lambda row, _: PreferenceSet(**row))
        sets = training_sets(model, formats.read_prompts(self.prompts), self._groups(named), named)
        if self.lora and start and (start / ADAPTER).exists() and job.process == 0:
            # An earlier round's adapter is merged, so that the new one stands on whole weights.
            shutil.rmtree(start := job.scratch / "start", ignore_errors=True)
            model.save(start)
        adapter = adapted(model, self.lora, self.seed)
        epoch_ends = enumerate(self.schedule.epoch_ends(len(sets)), 1)
        checkpoints = [(step, f"step_{step}") for step in self.saved_steps]
        checkpoints += [(step, f"epoch_{epoch}") for epoch, step in epoch_ends]

        def save(step: int) -> None:
            for folder in (saved / name for due, name in checkpoints if step == due):
                shutil.rmtree(folder, ignore_errors=True)  # left by an interrupted run
                if adapter and start:
                    link_tree(start, folder)
                if adapter:
                    adapter.save(folder / ADAPTER)
                else:
                    model.save(folder)

        loss = replace(self.loss, objective=self.objective.loadable)
        run = job.training_run(self.seed, self.precision)
        history = train_on_preferences(model, sets, loss, self.schedule, run, save)
        if job.process == 0:
            formats.write_history(job.out, history)
            link_tree(saved, job.out)

    def _groups(self, sets: Sequence[PreferenceSet]) -> list[Group]:
        """With the members that the sets name, and no others."""
        wanted, members = {name for s in sets for name in (*s.chosen, *s.rejected)}, []
        for origin, codes in self.codes.items():
            rows = formats.read_rows(self.reference[origin], "logprobs")
            logprobs = {row["id"]: row["logprob"] for row in rows}
            for c in formats.read_candidates(codes):
                if (name := member_id(origin, c.id, c.prompt_id)) in wanted:
                    wanted.remove(name)  # of a recording's shifts, the first
                    logprob = logprobs[c.id]
                    members.append(
                        Member(name, c.prompt_id, candidate=c, reference_logprob=logprob)
                    )
        return grouped(members)

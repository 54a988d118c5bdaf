from collections.abc import Mapping, Sequence
from functools import partial

from preftts.data.json_lines import read_rows
from preftts.pipeline.job import Job
from preftts.pipeline.stage import CodesNode, LogprobsNode, PromptsNode, Resources, SetsNode, stage
from preftts.pipeline.stages.bases.arm import TrainsArm
from preftts.pipeline.store import formats
from preftts.preference.groups import Group, Member, Origin, PreferenceSet, grouped, member_id


@stage("train", version=1, resources=Resources(jobs_per_gpu=1, trains="lm"))
class Train(TrainsArm):
    """Train one arm on its preference sets."""

    prompts: Sequence[PromptsNode]
    sets: SetsNode
    codes: Mapping[Origin, Sequence[CodesNode]]
    reference: Mapping[Origin, Sequence[LogprobsNode]]

    def run(self, job: Job) -> None:
        from preftts.training.completions import training_sets
        from preftts.training.preference import train_on_preferences

        model = self.load_model(job)
        named, _ = read_rows(self.sets.folder / formats.SETS, lambda row, _: PreferenceSet(**row))
        sets = training_sets(model, formats.read_prompts(self.prompts), self._groups(named), named)
        self.train(job, model, len(sets), partial(train_on_preferences, model, sets))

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

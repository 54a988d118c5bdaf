import json
from collections.abc import Sequence

from preftts.pipeline.job import Job
from preftts.pipeline.stage import ScoresNode, stage
from preftts.pipeline.stages.bases.members import scored_groups
from preftts.pipeline.stages.data.subset import SUBSET, SubsetNode
from preftts.preference.rewards import most_disputed
from preftts.preference.rule import PairRule


@stage("disputed", version=None)
class Disputed(SubsetNode):
    """The ids of the prompts on which a round's candidates disagreed most."""

    scores: Sequence[ScoresNode]
    rule: PairRule
    candidates: int | None
    share: float

    def run(self, job: Job) -> None:
        groups = scored_groups({"synthetic": self.scores}, self.rule, self.candidates)
        ids = most_disputed(groups, next(iter(self.rule.axes.values())), self.share)
        print(f"{len(ids)} of {len(groups)} prompts")
        (job.out / SUBSET).write_text(json.dumps({"ids": ids}, indent=1))

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from preftts.data.json_lines import encode_rows
from preftts.pipeline.job import Job
from preftts.pipeline.stage import ScoresNode, SetsNode, stage
from preftts.pipeline.stages.bases.members import scored_groups
from preftts.pipeline.store.formats import COUNTS, SETS
from preftts.preference.groups import Origin
from preftts.preference.rule import PairRule
from preftts.preference.sets import Selection, select


@stage("sets", version=None)
class Sets(SetsNode):
    """One arm's preference sets, from the scores of all shards."""

    scores: Mapping[Origin, Sequence[ScoresNode]]
    rule: PairRule
    min_sets: int
    candidates: int | None  # the first so many of each prompt's
    plugin: str | None  # the identity of a strategy that is not ours
    keeps_rewards: Literal[True] | None = None  # for an objective that reads them

    def run(self, job: Job) -> None:
        groups = scored_groups(self.scores, self.rule, self.candidates)
        write_selection(job.out, select(groups, self.rule, self.min_sets, bool(self.keeps_rewards)))


def write_selection(folder: Path, selection: Selection) -> None:
    print(selection.summary())
    (folder / SETS).write_bytes(encode_rows(found.row for found in selection.sets))
    counts = vars(selection) | {"sets": len(selection.sets)}
    (folder / COUNTS).write_text(json.dumps(counts, indent=1))

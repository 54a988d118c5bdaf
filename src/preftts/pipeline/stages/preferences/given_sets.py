from preftts.pipeline.job import Job
from preftts.pipeline.stage import Local, SetsNode, stage
from preftts.pipeline.stages.preferences.sets import write_selection
from preftts.preference.sets import Selection


@stage("given_sets", version=1)
class GivenSets(SetsNode):
    """Bring the sets of an arm's `preferences` file into the store."""

    rows: str  # the digest of `content`
    content: Local[Selection]

    def run(self, job: Job) -> None:
        write_selection(job.out, self.content)

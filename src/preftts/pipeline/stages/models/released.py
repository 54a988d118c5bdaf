import json

from pydantic import JsonValue

from preftts.pipeline.job import Job
from preftts.pipeline.stage import WeightsNode, stage


@stage("released", version=1)
class Released(WeightsNode):
    """The user's weights stay where they are. This artifact only says which they are."""

    weights: str
    options: dict[str, JsonValue]  # the backend's own, which only it reads

    def run(self, job: Job) -> None:
        (job.out / "released.json").write_text(json.dumps(self.params, indent=1, sort_keys=True))

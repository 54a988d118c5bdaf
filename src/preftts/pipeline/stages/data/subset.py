import io
import json
from collections import Counter
from collections.abc import Sequence
from typing import Literal

import soundfile

from preftts.data.subset import select_hours
from preftts.pipeline.job import Job
from preftts.pipeline.stage import AudioNode, PromptsNode, Stage, stage
from preftts.pipeline.store import formats
from preftts.text.tags import Tags, TagSettings, find_tags

SubsetNode = Stage[Literal["subset"]]
SUBSET = "subset.json"


@stage("subset", version=1)
class Subset(SubsetNode):
    """The ids of so many hours of the preference split."""

    prompts: Sequence[PromptsNode]
    audio: Sequence[AudioNode]
    hours: float
    tags: TagSettings

    def run(self, job: Job) -> None:
        tags = tags_by_prompt(self.prompts, self.tags)
        seconds = {
            row["prompt_id"]: soundfile.info(io.BytesIO(row["flac"])).duration
            for row in formats.read_rows(self.audio, "audio")
        }
        ids = select_hours(tags, seconds, self.hours)
        summary = {
            "hours": sum(seconds[name] for name in ids) / 3600,
            "tags": Counter(tag for name in ids for tag in tags[name]),
            "tags_in_split": Counter(tag for found in tags.values() for tag in found),
        }
        print(f"{len(ids)} of {len(tags)} prompts: {summary}")
        (job.out / SUBSET).write_text(json.dumps(summary | {"ids": ids}, indent=1))


def tags_by_prompt(prompts: Sequence[PromptsNode], settings: TagSettings) -> dict[str, list[str]]:
    tags, rows = Tags(**settings), formats.read_rows(prompts, "prompts")
    return {row["id"]: find_tags(tags.standardise(row["text"])) for row in rows}

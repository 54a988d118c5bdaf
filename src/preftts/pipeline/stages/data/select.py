import json
import sys
from collections.abc import Collection
from typing import Literal

from preftts.pipeline.job import Job
from preftts.pipeline.stage import PromptsNode, stage
from preftts.pipeline.stages.data.subset import SUBSET, SubsetNode, tags_by_prompt
from preftts.pipeline.store import formats
from preftts.text.tags import TagSettings

TAG_COUNTS = {"single_tag": range(1, 2), "multi_tag": range(2, sys.maxsize)}


@stage("select", version=1)
class Select(PromptsNode):
    """Some of a shard's prompts: those of a subset, the first ones, or those with so many tags."""

    prompts: PromptsNode
    subset: SubsetNode | None = None
    first: int | None = None
    tag_count: Literal["single_tag", "multi_tag"] | None = None
    tags: TagSettings | None = None

    def run(self, job: Job) -> None:
        kept, rows = set(self._ids()), formats.read_rows([self.prompts], "prompts")
        formats.write_rows(job.out, "prompts", (row for row in rows if row["id"] in kept))

    def _ids(self) -> Collection[str]:
        if self.subset:
            return list(json.loads((self.subset.folder / SUBSET).read_bytes())["ids"])
        if self.tag_count and self.tags:
            found, counts = tags_by_prompt([self.prompts], self.tags), TAG_COUNTS[self.tag_count]
            return [name for name, tags in found.items() if len(tags) in counts]
        return list(formats.read_prompts([self.prompts]))[: self.first]

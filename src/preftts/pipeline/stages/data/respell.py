from preftts.pipeline.job import Job
from preftts.pipeline.stage import PromptsNode, stage
from preftts.pipeline.store import formats
from preftts.text.tags import Tags, TagSettings, find_tags, without_tags


@stage("respell", version=1)
class Respell(PromptsNode):
    """The texts with their tags as the model spells them."""

    prompts: PromptsNode
    tags: TagSettings
    untagged: bool  # take the tags out instead, and leave out the prompts that have none

    def run(self, job: Job) -> None:
        tags, rows = Tags(**self.tags), []
        for row in formats.read_rows([self.prompts], "prompts"):
            text = tags.standardise(row["text"])
            if not self.untagged:
                rows.append(row | {"text": tags.for_model(row["text"])})
            elif find_tags(text):
                rows.append(row | {"text": without_tags(text)})
        formats.write_rows(job.out, "prompts", rows)

from preftts.common.errors import InputError
from preftts.data.records import PromptRow
from preftts.pipeline.job import Job
from preftts.pipeline.stage import Local, PromptsNode, stage
from preftts.pipeline.store import formats


@stage("prompts", version=1)
class Prompts(PromptsNode):
    """Bring one shard's texts into the store."""

    rows: str  # the digest of `content`
    content: Local[list[PromptRow] | None]  # None in a clone without the manifest
    manifest: Local[str] = ""

    def run(self, job: Job) -> None:
        if self.content is None:
            raise InputError(f"this job needs {self.manifest}, which does not exist here")
        formats.write_rows(job.out, "prompts", self.content)

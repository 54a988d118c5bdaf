from preftts.pipeline.job import Job
from preftts.pipeline.stage import CodesNode, PromptsNode, stage
from preftts.pipeline.store import formats


@stage("condition", version=1)
class Condition(PromptsNode):
    """Add each prompt's voice prompt."""

    prompts: PromptsNode
    texts: PromptsNode  # of the voice prompts
    codes: CodesNode
    own_voices_only: bool  # a recording is never taught as following another speaker's

    def run(self, job: Job) -> None:
        texts = formats.read_prompts([self.texts])
        voices = (
            {"id": clip.prompt_id, "text": voice.text, "codes": clip.stream}
            for clip in formats.read_candidates([self.codes])
            if (voice := texts.get(clip.prompt_id))
            and (voice.speaker is not None or not self.own_voices_only)
        )
        formats.write_rows(job.out, "prompts", formats.read_rows([self.prompts], "prompts"))
        formats.write_rows(job.out, "voices", voices)

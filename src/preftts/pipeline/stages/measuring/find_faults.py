from collections.abc import Iterator, Sequence

from preftts.pipeline.job import Job
from preftts.pipeline.stage import CodesNode, FaultsNode, ProfilesNode, PromptsNode, stage
from preftts.pipeline.store import formats
from preftts.scoring.metrics.built_in import RECORDED_GUARDS
from preftts.text.tags import Tags, TagSettings


@stage("find_faults", version=None)
class FindFaults(FaultsNode):
    """Each clip's faults and guards, which all arms share whatever their metrics."""

    prompts: PromptsNode
    candidates: Sequence[CodesNode]  # recordings have none
    profiles: ProfilesNode
    reference_profiles: ProfilesNode
    voice_profiles: ProfilesNode
    tags: TagSettings

    def run(self, job: Job) -> None:
        formats.write_rows(job.out, "faults", self._rows())

    def _rows(self) -> Iterator[dict[str, object]]:
        from preftts.scoring.faults.activity import Activity
        from preftts.scoring.faults.inspection import guard_values, inspect, prompt_script
        from preftts.scoring.faults.profiles import Profile

        def activities(node: ProfilesNode) -> Iterator[tuple[str, Activity]]:
            for row in formats.read_rows([node], "profiles"):
                yield row["id"], Activity(Profile.from_row(row))

        tags, prompts = Tags(**self.tags), formats.read_prompts([self.prompts])
        prompt_ids = {c.id: c.prompt_id for c in formats.read_candidates(self.candidates)}
        recordings = dict(activities(self.reference_profiles))
        voices = dict(activities(self.voice_profiles))
        for name, clip in activities(self.profiles):
            if not (prompt := prompts.get(prompt_ids.get(name, name))):
                continue
            script, recording = prompt_script(prompt, tags), recordings.get(prompt.id)
            found = inspect(clip, script, recording, voices.get(prompt.id))
            recorded = (
                guard_values(recording, script) if recording and recording.sound.any() else {}
            )
            yield {
                "id": name,
                "prompt_id": prompt.id,
                "faults": found.faults,
                "is_voiced": bool(clip.profile.voiced.any()),
                **found.guards,
                **{RECORDED_GUARDS[guard]: value for guard, value in recorded.items()},
            }

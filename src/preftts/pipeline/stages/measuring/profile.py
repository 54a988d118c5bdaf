from preftts.pipeline.job import Job
from preftts.pipeline.stage import AudioNode, ProfilesNode, stage
from preftts.pipeline.store import formats


@stage("profile", version=1)
class Profile(ProfilesNode):
    """Each clip's level, voicing and spectrum over time."""

    audio: AudioNode

    def run(self, job: Job) -> None:
        from preftts.scoring.faults.profiles import measure_profile

        rows = (
            {"id": clip.id} | measure_profile(clip.waveform).to_row()
            for (clip,) in formats.clip_batches(self.audio, 1)
        )
        formats.write_rows(job.out, "profiles", rows)

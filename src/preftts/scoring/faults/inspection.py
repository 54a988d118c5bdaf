"""A clip's faults, and its guard metrics, which show a model that games its rewards."""

from preftts.data.records import Prompt
from preftts.scoring.clip import Inspection
from preftts.scoring.faults.activity import Activity
from preftts.scoring.faults.detectors import Reading, find_faults
from preftts.scoring.faults.script import Script, read_script
from preftts.text.tags import Tags


def inspect(
    clip: Activity, script: Script, recording: Activity | None, voice: Activity | None
) -> Inspection:
    faults = find_faults(Reading(clip, script, recording, voice))
    return Inspection(faults, guard_values(clip, script))


def prompt_script(prompt: Prompt, tags: Tags) -> Script:
    return read_script(tags.standardise(prompt.text), prompt.language)


def guard_values(clip: Activity, script: Script) -> dict[str, float]:
    """A clip without sound has a rate of 0, a silence of 1 and a spread of 0."""
    return {
        "rate": script.syllables / clip.span_seconds if clip.span_seconds else 0.0,
        "silence": 1 - float(clip.sound.mean()),
        "f0_spread": clip.profile.f0_spread,
    }

"""Guard metrics: they have no better direction, and show a model that games its rewards."""

from preftts.scoring.activity import Activity
from preftts.scoring.script import Script


def guard_values(clip: Activity, script: Script) -> dict[str, float]:
    """A clip without sound has a rate of 0, a silence of 1 and a spread of 0."""
    return {
        "rate": script.syllables / clip.span_seconds if clip.span_seconds else 0.0,
        "silence": 1 - float(clip.sound.mean()),
        "f0_spread": clip.profile.f0_spread,
    }

"""Faults of the audio that a recogniser does not hear."""

from collections.abc import Callable
from dataclasses import dataclass

from preftts.scoring.faults.activity import Activity, longest_seconds
from preftts.scoring.faults.matching import copied_seconds, unmatched
from preftts.scoring.faults.names import Fault
from preftts.scoring.faults.profiles import NOTHING, frames_in
from preftts.scoring.faults.script import Script

# In seconds.
EDGE_SILENCE, PAUSE, PAUSE_AT_BREAK = 1.5, 1.8, 3.0
BEYOND_EXAMPLES = 0.75  # a silence may outlast the recording's or the voice's by this
STEADY_SOUND, COPIED_SOUND, UNMATCHED_SOUND = 0.9, 0.5, 0.8
# Less of the recording's end may be missing from a clip that has no silence after it.
MISSING_END, MISSING_TIGHT_END, TIGHT_END = 0.6, 0.25, 0.05
USUAL_SYLLABLE, SLOWEST_SYLLABLE, SPARE_SECONDS = 0.3, 0.6, 0.6
TAGGED_SOUND = 3.0
# In syllables.
SYLLABLE_RATIO, ROUGH_SYLLABLE_RATIO, SPARE_SYLLABLES, TAGGED_SYLLABLES = 1.15, 1.5, 1.25, 12
# In dB: of full scale, under the examples, and then under the clip's own speech.
FAINT, NEVER_FAINT, UNDER_EXAMPLES = -50.0, -35.0, 18.0
ABRUPT_END, LOUD_BEFORE_END = 15.0, 10.0
CLIPPED_SHARE = 0.005  # of the time with sound


@dataclass(frozen=True)
class Reading:
    """A clip with all that it is judged against."""

    clip: Activity
    script: Script
    recording: Activity | None = None  # of the same text
    voice: Activity | None = None  # of any text

    @property
    def examples(self) -> list[Activity]:
        return [other for other in (self.recording, self.voice) if other and other.sound.any()]

    @property
    def tagged_seconds(self) -> float:
        return TAGGED_SOUND * self.script.sounds


def find_faults(reading: Reading) -> list[Fault]:
    """A cause comes before what it may also look like."""
    if not reading.clip.sound.any():
        return ["faint"]
    return [fault for fault, has in DETECTORS.items() if has(reading)]


def _is_faint(reading: Reading) -> bool:
    levels = [example.level - UNDER_EXAMPLES for example in reading.examples]
    return reading.clip.level < min(min(levels, default=FAINT), NEVER_FAINT)


def _drones(reading: Reading) -> bool:
    def seconds(clip: Activity) -> float:
        return longest_seconds(clip.steady & clip.sound)

    recorded = seconds(reading.recording) if reading.recording else 0.0
    return seconds(reading.clip) > STEADY_SOUND + max(recorded, reading.tagged_seconds / 2)


def _is_clipped(reading: Reading) -> bool:
    def share(clip: Activity) -> float:
        return clip.profile.clipped_seconds / clip.sound_seconds

    return share(reading.clip) > CLIPPED_SHARE + 2 * max(map(share, reading.examples), default=0)


def _outlasts(reading: Reading, silence: Callable[[Activity], float], limit: float) -> bool:
    # A tagged breath or sigh can be too soft to count as sound.
    limit += bool(reading.script.sounds)
    usual = (silence(example) + BEYOND_EXAMPLES for example in reading.examples)
    return silence(reading.clip) > max([limit, *usual])


def _starts_late(reading: Reading) -> bool:
    return _outlasts(reading, lambda clip: clip.lead, EDGE_SILENCE)


def _ends_late(reading: Reading) -> bool:
    return _outlasts(reading, lambda clip: clip.tail, EDGE_SILENCE)


def _stalls(reading: Reading) -> bool:
    limit = PAUSE_AT_BREAK if reading.script.has_break else PAUSE
    return _outlasts(reading, lambda clip: clip.longest_pause, limit)


def _repeats(reading: Reading) -> bool:
    written = USUAL_SYLLABLE * reading.script.repeated_syllables + reading.tagged_seconds / 2
    spare = copied_seconds(reading.clip) - COPIED_SOUND - written
    return spare > 0 and (not reading.recording or spare > copied_seconds(reading.recording))


def _says_too_much(reading: Reading) -> bool:
    clip, script, recording = reading.clip, reading.script, reading.recording
    written = script.syllables + script.spelt_letters
    syllables = written * (SYLLABLE_RATIO if script.is_well_counted else ROUGH_SYLLABLE_RATIO)
    seconds = written * SLOWEST_SYLLABLE
    if recording:
        if unmatched(clip, recording).longest > UNMATCHED_SOUND + reading.tagged_seconds:
            return True
        syllables = max(syllables, recording.syllables * SYLLABLE_RATIO)
        seconds = max(seconds, recording.sound_seconds * SYLLABLE_RATIO)
    return (
        clip.syllables > syllables + SPARE_SYLLABLES + TAGGED_SYLLABLES * script.sounds
        or clip.sound_seconds > seconds + SPARE_SECONDS + reading.tagged_seconds
    )


def _is_cut_off(reading: Reading) -> bool:
    clip, recording = reading.clip, reading.recording
    # A laugh or a cough may stop short, and so may every clip of a tightly cut corpus.
    may_stop_short = reading.script.ends_in_tag or (recording and _ends_abruptly(recording))
    if _ends_abruptly(clip) and not may_stop_short:
        return True
    if not recording:
        return False
    limit = MISSING_TIGHT_END if clip.tail < TIGHT_END else MISSING_END
    return unmatched(recording, clip).at_end > limit + reading.tagged_seconds


def _ends_abruptly(clip: Activity) -> bool:
    """Speech dies away. A breath or a knock at the end does not run on from a voiced sound."""
    ending = slice(max(clip.span.stop - frames_in(0.2), 0), clip.span.stop)
    last = clip.levels[ending][-frames_in(0.08) :].max(initial=NOTHING)
    return bool(
        clip.profile.end_level > clip.level - ABRUPT_END
        and last > clip.level - LOUD_BEFORE_END
        and (clip.profile.voiced & clip.sound)[ending].any()
    )


DETECTORS: dict[Fault, Callable[[Reading], bool]] = {
    "drone": _drones,
    "clipped": _is_clipped,
    "faint": _is_faint,
    "leading_silence": _starts_late,
    "trailing_silence": _ends_late,
    "long_pause": _stalls,
    "repeated": _repeats,
    "extra_sound": _says_too_much,
    "cut_off": _is_cut_off,
}

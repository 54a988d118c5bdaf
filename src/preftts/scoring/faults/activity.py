"""Where a clip has sound, how loud its speech is, and how many syllables it seems to hold."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.signal import find_peaks

from preftts.scoring.faults.profiles import FRAME, NOTHING, Profile, frames_in

SPEECH_RANGE = 28.0  # dB under the speech level, where sound ends in a quiet room
ABOVE_NOISE = 6.0  # dB
BACKGROUND = 12.0  # dB under the speech level; a steady sound that is weaker is room noise
SHORTEST_SOUND = 0.08  # seconds; a click does not end a silence
STEADY_SECONDS, STEADY_CHANGE, STEADY_LEVEL = 0.6, 1.5, 2.0  # the last in dB
SYLLABLE_RANGE, SYLLABLE_DIP, SHORTEST_SYLLABLE = 22.0, 1.5, 0.1  # dB, dB and seconds

Mask = NDArray[np.bool_]
Values = NDArray[np.float32]


def run_lengths(mask: Mask) -> NDArray[np.intp]:
    """The length of each unbroken stretch that is true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[1::2] - edges[::2]


def longest_seconds(mask: Mask) -> float:
    return int(run_lengths(mask).max(initial=0)) * FRAME


class Activity:
    """What a profile says, each part worked out when it is first asked for."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.levels: Values = profile.levels.astype(np.float32)

    @cached_property
    def level(self) -> float:
        """Of the speech. Frames count by their energy, so no amount of silence moves it."""
        levels = ndimage.median_filter(self.levels, 5)
        return float(np.average(levels, weights=10 ** (levels / 10)))

    @cached_property
    def timbre(self) -> Values:
        """[frames, cepstra], smoothed so that it does not depend on where frames fall."""
        smooth: Values = ndimage.gaussian_filter1d(self.profile.cepstra.astype(np.float32), 1, 0)
        return smooth

    @cached_property
    def steady(self) -> Mask:
        """Frames in a stretch where neither timbre nor level moves, as they do in any speech."""
        size = frames_in(STEADY_SECONDS) | 1
        both = np.column_stack([self.timbre, self.levels]).astype(np.float64)
        both = ndimage.uniform_filter1d(both, 3, 0)  # noise flickers from frame to frame
        mean, square = (ndimage.uniform_filter1d(x, size, 0) for x in (both, both**2))
        variance = square - mean**2
        centres = (variance[:, :-1].sum(axis=1) < STEADY_CHANGE**2) & (
            variance[:, -1] < STEADY_LEVEL**2
        )
        steady: Mask = ndimage.maximum_filter1d(centres, size)
        return steady

    @cached_property
    def sound(self) -> Mask:
        """Frames that are neither digital silence nor room noise."""
        audible = self.levels[self.levels > NOTHING + 1]
        if not len(audible):
            return np.zeros(len(self.levels), bool)
        noise, background = float(np.quantile(audible, 0.05)), self.level - BACKGROUND
        loud = self.levels > np.clip(noise + ABOVE_NOISE, self.level - SPEECH_RANGE, background)
        loud &= ~(self.steady & (self.levels < background))
        sound: Mask = ndimage.binary_opening(loud, np.ones(frames_in(SHORTEST_SOUND)))
        return sound

    @cached_property
    def span(self) -> slice[int, int, None]:
        """From the first sound to the last."""
        frames = np.flatnonzero(self.sound)
        return slice(int(frames[0]), int(frames[-1]) + 1) if len(frames) else slice(0, 0)

    @property
    def span_seconds(self) -> float:
        return (self.span.stop - self.span.start) * FRAME

    @property
    def sound_seconds(self) -> float:
        return int(self.sound.sum()) * FRAME

    @property
    def lead(self) -> float:
        return self.span.start * FRAME

    @property
    def tail(self) -> float:
        return (len(self.levels) - self.span.stop) * FRAME

    @property
    def longest_pause(self) -> float:
        return longest_seconds(~self.sound[self.span])

    @cached_property
    def syllables(self) -> int:
        """Voiced peaks of sonority. Unlike a duration, their number does not depend on tempo."""
        sonority = ndimage.gaussian_filter1d(self.profile.sonority.astype(np.float32), 1.5)
        peaks, _ = find_peaks(
            sonority,
            height=sonority.max() - SYLLABLE_RANGE,
            prominence=SYLLABLE_DIP,
            distance=frames_in(SHORTEST_SYLLABLE),
        )
        return int((ndimage.binary_dilation(self.profile.voiced) & self.sound)[peaks].sum())

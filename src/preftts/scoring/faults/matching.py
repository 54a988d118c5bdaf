"""Stretches of a clip that repeat an earlier one, or that another reading of its text lacks."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from preftts.scoring.faults.activity import Activity, Values
from preftts.scoring.faults.profiles import FRAME, frames_in

WINDOW, STEP = frames_in(0.4), 4  # in frames
SHORTEST_PERIOD, LONGEST_PERIOD = frames_in(0.1), frames_in(30)
COPY = 0.97  # a correlation that two sayings of a word do not reach
THINNING = 2  # frames to a step of the alignment
LAST_STEPS = 8
SKIP_COST, STALL_COST, HURRY_COST = 3.0, 0.25, 0.15
SAME_TEXT = 0.6  # the highest mean cosine distance at which an alignment is believed


def copied_seconds(clip: Activity) -> float:
    """How much of the sound has a timbre that moves just as it did earlier."""
    timbre, sound = clip.timbre[clip.span], clip.sound[clip.span]
    if len(timbre) < WINDOW + SHORTEST_PERIOD:
        return 0.0
    windows = sliding_window_view(timbre, WINDOW, axis=0)
    windows = _unit((windows - windows.mean(axis=2, keepdims=True)).reshape(len(windows), -1))
    copied = np.zeros(len(timbre), bool)
    for start in range(SHORTEST_PERIOD, len(windows), STEP):
        earlier = windows[max(start - LONGEST_PERIOD, 0) : start - SHORTEST_PERIOD + 1]
        here = slice(start, start + WINDOW)
        if sound[here].mean() > 0.5 and (earlier @ windows[start]).max() > COPY:
            copied[here] = True
    return int((copied & sound).sum()) * FRAME


@dataclass(frozen=True)
class Unmatched:
    """Stretches of sound, in seconds."""

    longest: float = 0.0
    at_end: float = 0.0


def unmatched(clip: Activity, other: Activity) -> Unmatched:
    """What is skipped of the clip when all of `other` is found in it, in order.

    Tempo may differ by a factor of three. If the two do not sound alike, nothing can be said.
    """
    ours, theirs = _speech(clip), _speech(other)
    if min(len(ours), len(theirs)) < 2:
        return Unmatched()
    places = np.arange(len(ours))
    # For the best path that ends at each of our frames: its cost, its longest skip, and the
    # longest near the end, since a last sound or two will match the end of anything.
    cost, skipped = 1 - ours @ theirs[0] + SKIP_COST * (places > 0), places
    late = np.zeros_like(places)
    for index, frame in enumerate(theirs[1:], 1):
        cheapest = np.maximum.accumulate(np.where(cost == np.minimum.accumulate(cost), places, 0))
        origins = np.maximum([places, places - 1, places - 2, places - 3, cheapest], 0)
        options = cost[origins] + [[STALL_COST], [0], [HURRY_COST], [2 * HURRY_COST], [SKIP_COST]]
        origin = origins[options.argmin(axis=0), places]
        cost = options.min(axis=0) + 1 - ours @ frame
        skipped = np.maximum(skipped[origin], places - origin - 1)
        if index >= len(theirs) - LAST_STEPS:
            late = np.maximum(late[origin], places - origin - 1)
    end = int((cost + SKIP_COST * (places < places[-1])).argmin())
    if cost[end] / len(theirs) > SAME_TEXT:
        return Unmatched()
    at_end, step = max(int(late[end]), len(ours) - 1 - end), THINNING * FRAME
    return Unmatched(max(int(skipped[end]), at_end) * step, at_end * step)


def _speech(clip: Activity) -> Values:
    """The frames with sound, less their mean, which is the voice and the microphone."""
    timbre = clip.timbre[clip.sound][::THINNING]
    if len(timbre) < 2:
        return timbre
    return _unit((timbre - timbre.mean(axis=0)) / np.sqrt(timbre.std(axis=0) + 1e-3))


def _unit(vectors: Values) -> Values:
    unit: Values = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)
    return unit

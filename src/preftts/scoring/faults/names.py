"""The faults that a transcript hides."""

from typing import Literal, get_args

Fault = Literal[
    "drone",
    "clipped",
    "faint",
    "leading_silence",
    "trailing_silence",
    "long_pause",
    "repeated",
    "extra_sound",
    "cut_off",
]
FAULTS: tuple[Fault, ...] = get_args(Fault)

"""What a metric declares, and the decorator that defines one, ours or a user's."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from types import CodeType
from typing import Literal, SupportsFloat, get_args

from preftts.common.errors import InputError
from preftts.scoring.clip import Clip, Measurement

Direction = Literal["lower", "higher"]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)
# Ours may give a mapping, with further fields. None says that the prompt allows no value.
type Function = Callable[[Clip], SupportsFloat | Mapping[str, float | None] | None]

# A row's own fields and a table's own columns.
RESERVED_NAMES = (
    *("id", "prompt_id", "text", "speaker", "language", "audio", "system", "split", "origin"),
    *("codes", "truncated", "transcript", "said", "heard", "broken", "faults", "composite"),
    *("prompt_text", "prompt_audio", "reference_audio"),
)


@dataclass(frozen=True)
class Metric:
    name: str
    better: Direction | None  # None for a guard
    function: Function | None = None  # None for a field that was scored elsewhere
    worst: float | None = None  # what a clip gets that cannot be measured
    needs: frozenset[Measurement] = frozenset()
    title: str = ""  # one that ends in % is shown in percent
    margin: float = 0.0  # the usual least gap within a pair
    lacking: str | None = "value"  # what a prompt without a value lacks; None if all have one
    needs_tags: bool = False  # in the transcript
    source: str | None = None  # the plug-in or FILE.py:FUNCTION that it was loaded from
    mos_scorer: str | None = None  # the kind of quality scorer that predicts it

    @property
    def sign(self) -> int:
        """1 where higher is better, -1 where lower is, and 0 for a guard."""
        return {"higher": 1, "lower": -1, None: 0}[self.better]

    def fields(self, clip: Clip) -> Mapping[str, float | None]:
        if self.name in clip.values:
            return {self.name: clip.values[self.name]}
        if clip.audio and clip.audio.is_silent and "audio" in self.needs:
            return {self.name: self.worst}
        assert self.function  # `computable` checks this
        try:
            value = self.function(clip)
            if isinstance(value, Mapping):
                if self.name not in BUILT_IN:
                    raise TypeError("a metric returns one number, not a mapping")
                return value
            number = None if value is None else float(value)
        except InputError:
            raise
        except Exception as error:
            file = getattr(self.function, "__code__", None)
            raise InputError.in_users_code(
                error, file.co_filename if file else self.name
            ) from error
        if number is not None and not math.isfinite(number):
            raise InputError(f"the metric {self.name} gave {number}, which is not a finite number")
        return {self.name: number}


DEFINED: dict[str, Metric] = {}  # in this process, by name
BUILT_IN: dict[str, Metric] = {}


def define(new: Metric) -> Metric:
    """A later definition replaces a user's earlier one, as when a notebook's cell runs again."""
    if new.name in (*BUILT_IN, *RESERVED_NAMES) or not re.fullmatch(r"[^\W\d]\w*", new.name):
        raise InputError(f"a metric cannot be called {new.name!r}: give its function another name")
    DEFINED[new.name] = new
    return new


def metric(
    *,
    better: Direction | None,
    worst: float,
    needs: Collection[Measurement] | None = None,
    title: str = "",
    margin: float = 0.0,
) -> Callable[[Callable[[Clip], SupportsFloat | None]], Metric]:
    """Make a function of one clip a metric of its name. A silent clip gets `worst` in its place.

    By default it needs the audio, and a transcript if its own code reads `clip.transcript`.
    """
    if better not in (*DIRECTIONS, None) or not math.isfinite(worst):
        raise InputError(
            "a metric needs `better` to be lower, higher or None, and a finite `worst`"
        )
    if not set(needs or ()) <= (allowed := {"audio", "transcript", "embedding", "contour"}):
        raise InputError(f"a metric's `needs` is a list of any of {', '.join(sorted(allowed))}")

    def decorate(function: Callable[[Clip], SupportsFloat | None]) -> Metric:
        needed: set[Measurement] = {"audio"} if needs is None else set(needs)
        if needs is None and "transcript" in _names_in(function.__code__):
            needed.add("transcript")
        name = function.__name__
        return define(Metric(name, better, function, worst, frozenset(needed), title, margin))

    return decorate


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)

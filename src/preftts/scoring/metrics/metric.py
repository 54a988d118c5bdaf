"""What a metric declares, and the decorator that defines one, ours or a user's."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import CodeType
from typing import Any, Literal, get_args

from preftts.common.errors import InputError
from preftts.scoring.clip import Clip, Measurement

Direction = Literal["lower", "higher"]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)
# From a clip to its number, or from a list of clips to theirs. None says that the prompt allows no
# value. Ours may give a mapping, with further fields.
type Function = Callable[[Any], Any]
type Fields = Mapping[str, float | None]

CLIPS_IN_MEMORY = 128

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
    batch: int | None = None  # the function takes a list of up to so many clips

    @property
    def sign(self) -> int:
        """1 where higher is better, -1 where lower is, and 0 for a guard."""
        return {"higher": 1, "lower": -1, None: 0}[self.better]

    def fields(self, clips: Sequence[Clip]) -> list[Fields]:
        """Each clip's. Only a metric with a `batch` takes more than one."""
        known = list(map(self._known, clips))
        asked = [clip for clip, fields in zip(clips, known, strict=True) if fields is None]
        computed = iter(self._computed(asked) if asked else ())
        return [fields or next(computed) for fields in known]

    def _known(self, clip: Clip) -> Fields | None:
        if self.name in clip.values:
            return {self.name: clip.values[self.name]}
        is_silent = clip.audio and clip.audio.is_silent and "audio" in self.needs
        return {self.name: self.worst} if is_silent else None

    def _computed(self, clips: list[Clip]) -> list[Fields]:
        assert self.function  # `computable` checks this
        try:
            values = self.function(clips) if self.batch else map(self.function, clips)
            found = list(map(self._as_fields, values))
        except InputError:
            raise
        except Exception as error:
            file = getattr(self.function, "__code__", None)
            raise InputError.in_users_code(
                error, file.co_filename if file else self.name
            ) from error
        if len(found) != len(clips):
            raise InputError(
                f"the metric {self.name} gave {len(found)} values for {len(clips)} clips"
            )
        return found

    def _as_fields(self, value: Any) -> Fields:
        if isinstance(value, Mapping):
            if self.name not in BUILT_IN:
                raise TypeError("a metric returns one number, not a mapping")
            return value
        number = None if value is None else float(value)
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
    batch: int | None = None,
) -> Callable[[Function], Metric]:
    """Make a function of one clip a metric of its name. A silent clip gets `worst` in its place.

    By default it needs the audio, and a transcript if its own code reads `clip.transcript`.
    With `batch`, the function takes a list of up to so many clips, and gives a number for each.
    """
    if better not in (*DIRECTIONS, None) or not math.isfinite(worst):
        raise InputError(
            "a metric needs `better` to be lower, higher or None, and a finite `worst`"
        )
    if not set(needs or ()) <= (allowed := {"audio", "transcript", "embedding", "contour"}):
        raise InputError(f"a metric's `needs` is a list of any of {', '.join(sorted(allowed))}")
    if batch is not None and not (type(batch) is int and 1 <= batch <= CLIPS_IN_MEMORY):
        raise InputError(f"a metric's `batch` is a number of clips, from 1 to {CLIPS_IN_MEMORY}")

    def decorate(function: Function) -> Metric:
        needed: set[Measurement] = {"audio"} if needs is None else set(needs)
        if needs is None and "transcript" in _names_in(function.__code__):
            needed.add("transcript")
        name, wants = function.__name__, frozenset(needed)
        return define(Metric(name, better, function, worst, wants, title, margin, batch=batch))

    return decorate


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)

"""Error rates of a transcript, with the counts behind them."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from preftts.text.alignment import Errors, align, is_tag
from preftts.text.comparison import closest_readings
from preftts.text.languages import language_of, spelling_language
from preftts.text.normalise import untagged
from preftts.text.nv_bench import nv_bench_errors
from preftts.text.tags import DEFAULT_TAGS, Tags
from preftts.text.tokens import nv_tokens

Rate = Literal["cer", "wer", "pinyin_cer", "nv_cer", "pcer"]
RATES: tuple[Rate, ...] = get_args(Rate)
# `nv_paper` makes `cer` NV-CER without tags; `nv_bench` counts `cer`, `nv_cer` and `pcer` its way.
Rule = Literal["standard", "nv_paper", "nv_bench"]


@dataclass(frozen=True)
class Counting:
    """How a transcript is held against its reference."""

    tags: Tags = DEFAULT_TAGS
    rule: Rule = "standard"
    w_nv: float = 1

    def __post_init__(self) -> None:
        if self.rule not in get_args(Rule):
            raise ValueError(f"rule must be one of {', '.join(get_args(Rule))}")
        if not 0 < self.w_nv < math.inf:
            raise ValueError("w_nv must be a finite number above 0")
        if self.rule == "nv_bench" and self.w_nv != 1:
            raise ValueError("NV-Bench's rule has no w_nv")

    def _spoken(
        self, reference: str, hypothesis: str, language: str | None
    ) -> tuple[str, str, str]:
        """Both sides with their tags spelt alike, and the language that they are read in."""
        said, heard = self.tags.spoken(reference), self.tags.spoken(hypothesis, "recogniser")
        return said, heard, spelling_language(said if language else untagged(said), language)

    def tokens(self, reference: str, hypothesis: str, language: str | None) -> list[Sequence[str]]:
        """Both sides as NV-CER counts them."""
        return nv_tokens(*self._spoken(reference, hypothesis, language))

    def errors(
        self, reference: str, hypothesis: str, language: str | None, rates: Collection[str]
    ) -> dict[str, Errors]:
        text, transcript, code = self._spoken(reference, hypothesis, language)
        found: dict[str, Errors] = {}
        if "cer" in rates or "wer" in rates:
            readings = closest_readings(untagged(text), untagged(transcript), code)
            said, heard = (reading.words for reading in readings)
            found |= {"cer": align("".join(said), "".join(heard)), "wer": align(said, heard)}
        if self.rule == "nv_paper" or not {"pinyin_cer", "nv_cer", "pcer"}.isdisjoint(rates):
            found |= self._token_errors(*nv_tokens(text, transcript, code))
        if self.rule == "nv_paper":
            found["cer"] = found["pinyin_cer"]
        if self.rule == "nv_bench":
            found |= nv_bench_errors(reference, hypothesis, language_of(text, language))
        return {name: found[name] for name in RATES if name in rates}

    def _token_errors(self, said: Sequence[str], heard: Sequence[str]) -> dict[str, Errors]:
        def only(tags: bool) -> Errors:
            kept = [[token for token in side if is_tag(token) == tags] for side in (said, heard)]
            return align(kept[0], kept[1])

        nv = align(said, heard, self.w_nv)
        return {"nv_cer": nv, "pinyin_cer": only(tags=False), "pcer": only(tags=True)}


def rate_of(name: str, errors: Errors) -> float | None:
    """PCER is undefined for a reference without tags."""
    return None if name == "pcer" and not errors.length else errors.rate


def cer(ref: str, hyp: str, language: str | None = None) -> float:
    """The character error rate, tags aside. Without `language`, it is guessed from `ref`."""
    return Counting().errors(ref, hyp, language, ["cer"])["cer"].rate


def nv_cer(ref: str, hyp: str, w_nv: float = 1, language: str | None = None) -> float:
    """The error rate over pinyin syllables, other words and tags, a tag costing `w_nv`."""
    return Counting(w_nv=w_nv).errors(ref, hyp, language, ["nv_cer"])["nv_cer"].rate


def pcer(ref: str, hyp: str) -> float | None:
    """The error rate over tags alone; None if `ref` has no tag."""
    return rate_of("pcer", Counting().errors(ref, hyp, None, ["pcer"])["pcer"])

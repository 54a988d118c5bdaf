"""Character and word error rates, with the counts behind them."""

from collections.abc import Sequence
from dataclasses import dataclass

import jiwer

from preftts.text.normalise import guess_language, normalise, words


@dataclass(frozen=True)
class Errors:
    edits: int
    length: int  # of the reference

    @property
    def rate(self) -> float:
        """Edits per reference token. Against an empty reference, each edit counts 1."""
        return self.edits / max(self.length, 1)


def align(reference: Sequence[str], hypothesis: Sequence[str]) -> Errors:
    """The fewest edits between two sequences of tokens that hold no spaces."""
    counts = jiwer.process_words(" ".join(reference), " ".join(hypothesis))
    return Errors(counts.substitutions + counts.deletions + counts.insertions, len(reference))


def text_errors(reference: str, hypothesis: str, language: str | None) -> dict[str, Errors]:
    """`cer`, which ignores spaces, and `wer`, after normalising both sides alike."""
    language = language or guess_language(reference)
    said, heard = (words(normalise(text, language)) for text in (reference, hypothesis))
    return {"cer": align("".join(said), "".join(heard)), "wer": align(said, heard)}


def cer(ref: str, hyp: str, language: str | None = None) -> float:
    """The character error rate of a transcript. Without `language`, it is guessed from `ref`."""
    return text_errors(ref, hyp, language)["cer"].rate

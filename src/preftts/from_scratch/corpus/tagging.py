"""Non-verbal tags for the demo's sentences."""

import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from preftts.common.hashing import seed_for
from preftts.data.records import HELD_OUT, Split
from preftts.from_scratch.corpus.sentences import WORDS

SoundTag = Literal["breathing", "laughter", "uhm", "sigh", "cough", "question-en", "crying", "shh"]
TAG_COUNTS = {0: 0.05, 1: 0.65, 2: 0.22, 3: 0.08}  # shares of the sentences that are trained on
MULTI_TAG_EVERY = 3  # of the held-out sentences
_PHRASE_OPENERS = {*WORDS["verb"].split(), *WORDS["preposition"].split()}


def add_tags(
    texts: Sequence[str], split: Split, weights: Mapping[SoundTag, float]
) -> Iterator[str]:
    """Tags follow `weights` in training. Held-out sentences have every tag equally often."""
    rng, names = random.Random(seed_for("tags", split)), sorted(weights)
    turn: list[SoundTag] = []
    for number, text in enumerate(texts, start=1):
        if split not in HELD_OUT:
            (count,) = rng.choices(list(TAG_COUNTS), list(TAG_COUNTS.values()))
            tags = rng.choices(names, [weights[name] for name in names], k=count)
        elif number % MULTI_TAG_EVERY == 0:
            tags = rng.choices(names, k=rng.choice((2, 3)))
        else:
            turn = turn or rng.sample(names, len(names))
            tags = [turn.pop()]
        yield _insert(text, tags, rng)


def _insert(text: str, tags: Sequence[str], rng: random.Random) -> str:
    """Tags go before the sentence, after its subject or after its end."""
    words = text.split()
    middle = next(index for index, word in enumerate(words) if word in _PHRASE_OPENERS)
    slots = sorted(rng.sample((0, middle, len(words)), len(tags)), reverse=True)
    for slot, tag in zip(slots, tags, strict=True):
        words.insert(slot, f"[{tag}]")
    return " ".join(words)

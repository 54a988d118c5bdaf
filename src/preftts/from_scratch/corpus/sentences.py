"""Sentences from a small grammar, few enough words for a tiny model to learn."""

import random
from collections.abc import Iterator
from itertools import islice

from preftts.common.hashing import seed_for
from preftts.data.records import SPLITS, Split

WORDS = {
    "determiner": "the my his that every",
    "adjective": "little old happy quiet young heavy yellow strange gentle famous broken golden",
    "person": "doctor farmer sister captain teacher children soldier woman brother king",
    "verb": "found carried opened painted wanted followed watched dropped cleaned bought",
    "thing": "window basket letter table garden bottle picture wagon candle machine",
    "place": "river market village station forest kitchen mountain school",
    "preposition": "near behind beside under",
    "time": "today again yesterday slowly",
}
PATTERNS = (
    "determiner adjective person verb determiner thing",
    "determiner person verb determiner adjective thing",
    "determiner person verb determiner thing time",
    "determiner adjective person verb determiner thing time",
    "determiner person preposition determiner place",
    "time determiner person verb determiner adjective thing",
    "determiner adjective thing preposition determiner adjective place",
)
MAX_SENTENCES = 100_000  # per split; the grammar has about a million for each


def _sentences_of(split: Split) -> Iterator[str]:
    rng = random.Random(seed_for("sentences", split))
    seen = set()
    while True:
        text = " ".join(rng.choice(WORDS[slot].split()) for slot in rng.choice(PATTERNS).split())
        # Each sentence belongs to one split, so resizing a split leaves the others alone.
        if SPLITS[seed_for(text) % len(SPLITS)] == split and text not in seen:
            seen.add(text)
            yield text.capitalize() + "."


def sentences(split: Split, count: int) -> list[str]:
    """The first `count` sentences of a split. No two splits share one."""
    return list(islice(_sentences_of(split), count))

"""NV-CER of Mandarin transcripts under three weights, beside pypinyin with jiwer."""

import random
from functools import lru_cache, partial

import jiwer
import numpy as np
from pypinyin import Style, lazy_pinyin
from pypinyin.constants import PHRASES_DICT
from race import OURS, Result, race, require, result

from preftts.text.alignment import align
from preftts.text.error_rates import Counting
from preftts.text.normalise import normalise
from preftts.text.tags import EMILIA_NV, STANDARD_TAG

PROMPTS, CANDIDATES, WEIGHTS = 10_000, 10, (1, 5, 10)
SLIP = 0.05  # the chance of an error in a phrase or tag

Texts = list[tuple[str, str]]


def error_rate() -> Result:
    texts = _texts()
    laps = race({OURS: partial(_ours, texts), "pypinyin_jiwer": partial(_peer, texts)})
    ours, theirs = (np.array(lap.output) for lap in laps.values())
    require(np.allclose(ours[:, 0], theirs[:, 0]), "NV-CER at weight 1")
    # jiwer has no weights: costing its alignment afterwards can only overshoot the cheapest.
    require(bool((ours <= theirs + 1e-9).all()), "weighted NV-CER")
    return result(laps) | {"peer_exact_share": round(np.isclose(ours, theirs).mean(), 4)}


def _texts() -> Texts:
    """References of 2 to 20 dictionary phrases and 1 to 3 tags, each with its transcripts."""
    rng = random.Random(0)
    phrases = [p for p in rng.sample(sorted(PHRASES_DICT), 5000) if normalise(p) == p]
    tags = [f"[{tag}]" for tag in EMILIA_NV]

    def heard(piece: str) -> str:
        if rng.random() >= SLIP:
            return piece
        return rng.choice(["", rng.choice(tags if piece in tags else phrases)])

    texts = []
    for _ in range(PROMPTS):
        pieces = rng.choices(phrases, k=rng.randint(2, 20)) + rng.choices(tags, k=rng.randint(1, 3))
        rng.shuffle(pieces)
        texts += [("".join(pieces), "".join(map(heard, pieces))) for _ in range(CANDIDATES)]
    return texts


def _ours(texts: Texts) -> list[list[float]]:
    counting = Counting()
    tokens = (counting.tokens(reference, transcript, "zh") for reference, transcript in texts)
    return [[align(said, heard, weight).rate for weight in WEIGHTS] for said, heard in tokens]


@lru_cache(maxsize=1024)
def _peer_tokens(text: str) -> list[str]:
    parts = STANDARD_TAG.split(text)
    syllables = iter(lazy_pinyin("".join(parts[::2]), Style.TONE3, neutral_tone_with_five=True))
    return [
        token
        for number, part in enumerate(parts)
        for token in ([f"[{part}]"] if number % 2 else [next(syllables) for _ in part])
    ]


def _peer(texts: Texts) -> list[list[float]]:
    """Given the same cache of recent texts, and one alignment for all the weights."""
    rates = []
    for sides in texts:
        said, heard = map(_peer_tokens, sides)
        edits = []  # for each, whether it touches a tag
        for chunk in jiwer.process_words(" ".join(said), " ".join(heard)).alignments[0]:
            if chunk.type != "equal":
                lost = said[chunk.ref_start_idx : chunk.ref_end_idx]
                gained = heard[chunk.hyp_start_idx : chunk.hyp_end_idx]
                pairs = zip(lost or gained, gained or lost, strict=True)
                edits += ["[" in one + other for one, other in pairs]
        tags, hits = sides[0].count("["), sum(edits)
        rates.append(
            [(len(edits) + (w - 1) * hits) / (len(said) + (w - 1) * tags) for w in WEIGHTS]
        )
    return rates

from collections import Counter
from itertools import combinations
from typing import get_args

import numpy as np

from preftts.data.audio import Waveform
from preftts.data.audio.spectra import log_mel
from preftts.from_scratch.corpus.sentences import sentences
from preftts.from_scratch.corpus.sounds import Throat, make_sound
from preftts.from_scratch.corpus.tagging import SoundTag, add_tags
from preftts.text.tags import EMILIA_NV, find_tags, without_tags

WEIGHTS = {"breathing": 20, "cough": 5, "shh": 1}


def test_tags_are_uneven_in_training_and_even_in_the_single_tag_test_set():
    texts = sentences("train", 900)
    tagged = list(add_tags(texts, "train", WEIGHTS))
    assert [without_tags(text) for text in tagged] == texts
    counts = Counter(tag for text in tagged for tag in find_tags(text))
    assert counts["breathing"] > 3 * counts["cough"] > 9 * counts["shh"] > 0
    held_out = [find_tags(text) for text in add_tags(sentences("test", 90), "test", WEIGHTS)]
    assert Counter(tags[0] for tags in held_out if len(tags) == 1) == dict.fromkeys(WEIGHTS, 20)
    assert sum(len(tags) > 1 for tags in held_out) == 30


def test_two_takes_of_a_sound_are_closer_than_any_two_sounds():
    def outline(tag, seed):
        sound = make_sound(tag, Throat(150, 16_000, np.random.default_rng(seed)))
        spectrum = log_mel(Waveform(0.1 * sound.astype(np.float32), 16_000), 160)[6:-6]
        return np.concatenate([spectrum.mean(0), spectrum.std(0)])

    tags = get_args(SoundTag)
    assert set(tags) < set(EMILIA_NV)
    for one, other in combinations(tags, 2):
        own = np.linalg.norm(outline(one, 0) - outline(one, 1))
        assert 0 < own < np.linalg.norm(outline(one, 0) - outline(other, 1)), (one, other)

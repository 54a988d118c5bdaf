from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from preftts.data.records import Prompt, Utterance
from preftts.data.sources import Source
from preftts.data.splits import assign_splits, shard_slices, split_problems, spoken_text

SHARES = {"train": 2, "preference": 1, "test": 1}


def row(text, split=None):
    return Utterance(Prompt(text, text), text, Source(Path("a.wav")), split=split)


def shards(ids, size):
    return [tuple(ids[part]) for part in shard_slices(ids, size)]


def test_splits_follow_the_shares_and_keep_equal_texts_together():
    texts = [f"line {number}" for number in range(1000)]
    splits = assign_splits([row(t) for text in texts for t in (text, text.upper() + "!")], SHARES)
    assert len(splits["train"]) == pytest.approx(1000, abs=100)
    assert not splits["dev"]
    placed = [row(u.prompt.text, split) for split, rows in splits.items() for u in rows]
    assert len(placed) == 2000
    assert not split_problems(placed)


def test_a_named_split_draws_the_same_text_to_it():
    assert len(assign_splits([row("Hi."), row("hi", "dev")], SHARES)["dev"]) == 2


def test_only_train_and_preference_may_share_a_text():
    assert not split_problems([row("hi", "train"), row("Hi", "preference")])
    assert len(split_problems([row("hi", "preference"), row("Hi", "dev"), row("HI", "test")])) == 2


@given(st.integers(1, 300), st.integers(0, 100), st.integers(1, 40))
def test_appending_changes_only_the_last_shard(count, more, size):
    ids = [str(number) for number in range(count + more)]
    before, after = shards(ids[:count], size), shards(ids, size)
    assert [name for shard in after for name in shard] == ids
    assert max(map(len, after)) <= 1.5 * size
    assert after[: len(before) - 1] == before[:-1]


def test_removing_a_row_keeps_most_shards():
    ids = [str(number) for number in range(2000)]
    assert len(set(shards(ids, 50)) - set(shards(ids[:7] + ids[8:], 50))) <= 2


def test_a_text_without_audio_never_falls_to_train():
    splits = assign_splits([replace(row(f"line {n}"), audio=None) for n in range(400)], SHARES)
    assert not splits["train"]
    assert len(splits["preference"]) == pytest.approx(300, abs=30)


@pytest.mark.parametrize(
    ("text", "language", "key", "split"),
    [
        (
            "Mr. Hale paid £4.50 [aside] in 1990!",
            "en",
            "mrhalepaidfourpointfivezeroinnineteenninety",
            "train",
        ),
        ("-5% of the 21st café's $1", None, "fivepercentofthetwentyfirstcafésonedollar", "test"),
        ("2024年兩個3.5%", None, "二零二四年两个百分之三点五", "test"),
        ("Die Straße 20", "de", "diestraße20", "train"),
        ("りんごを3個", None, "りんごを三个", "test"),
        ("มี 3 คน", None, "มีthreeคน", "preference"),
        ("İ ещё كَتَبَ", "tr", "i\u0307ещёكَتَبَ", "test"),
    ],
)
def test_rows_stay_in_the_splits_that_version_0_1_gave_them(text, language, key, split):
    utterance = replace(row(text), prompt=Prompt(text, text, language=language))
    assert spoken_text(utterance) == key
    assert assign_splits([utterance], SHARES)[split] == [utterance]


def test_texts_that_only_score_alike_may_stand_in_different_splits():
    assert not split_problems([row("Straße café", "train"), row("Strasse cafe", "test")])

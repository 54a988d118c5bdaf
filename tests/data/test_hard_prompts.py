import re
from random import Random

import pytest
from builders import preftts, read_jsonl, save, vowels, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from preftts.text.hard_texts import KINDS, HardTexts, Sentence

ENGLISH = Sentence("Say it<|endofprompt|>She sells, [laughter] 3 sea shells.", "en")
MANDARIN = Sentence("四是四\uff0c十是十[sigh]。", "zh")
TEXTS = HardTexts([ENGLISH, Sentence("A big dog barks at the shelf.", "en"), MANDARIN])


def added(sentence, kind, seed):
    """What a hard text has besides the whole sentence."""
    text = TEXTS.maker(kind)(sentence, Random(seed))
    extra = len(text) - len(sentence.text)
    places = [n for _, n in sentence.words if text[:n] + text[n + extra :] == sentence.text]
    return text[places[0] : places[0] + extra]


@given(st.sampled_from([ENGLISH, MANDARIN]), st.sampled_from(KINDS), st.integers(0, 999))
def test_only_words_are_added_and_never_within_a_tag_or_an_instruction(sentence, kind, seed):
    assert re.fullmatch(r"[\w .%]+", new := added(sentence, kind, seed))
    assert not re.search("laughter|sigh|Say", new)
    assert bool(re.search(r"\d", new)) == (kind == "numbers")
    if kind != "numbers":
        assert new.isascii() == ((sentence is ENGLISH) != (kind == "mixed"))
    if kind == "repeats":
        assert re.fullmatch(r"(.+)\1{1,3}", new)


def test_a_twister_takes_the_nearest_words():
    words = TEXTS.maker("twisters")(Sentence("Shells.", "en"), Random(0)).lower().strip(".").split()
    assert sorted(words[1:]) == sorted(["shells", "sells", "shelf", "she"] * 2)


@pytest.fixture
def manifest(tmp_path):
    audio = save(vowels("a"), tmp_path / "data" / "a.wav").name
    rows = [
        {"id": "a", "text": "The red fox ran.", "speaker": "ann", "audio": audio, "split": "train"},
        {"id": "b", "text": "Secret words only.", "split": "test"},
    ]
    return write_jsonl(tmp_path / "data" / "manifest.jsonl", rows)


def test_the_command_adds_valid_rows_without_a_held_out_word(manifest, tmp_path):
    said = preftts("harden", manifest, "--count", 9, "--out", out := tmp_path / "hard.jsonl").stderr
    assert "2 rows and 9 new ones (3 repeats, 3 twisters, 3 numbers)" in said
    first, _, *new = read_jsonl(out)
    assert len({row["text"] for row in new}) == 9
    assert not re.search("secret|words|only", str([row["text"] for row in new]).lower())
    voices = {(r["speaker"], r["prompt_audio"], r["prompt_text"], r["split"]) for r in new}
    assert voices == {("ann", first["audio"], first["text"], "preference")}
    assert preftts("check", out).returncode == 0
    assert "two languages" in preftts("harden", manifest, "--kind", "mixed", "--out", out).stderr

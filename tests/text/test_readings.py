import random
import re
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

import jiwer
import pytest
from builders import read_jsonl
from hypothesis import given
from hypothesis import strategies as st
from num2words import CONVERTER_CLASSES, num2words

import preftts
from preftts.text.alignment import Errors, align
from preftts.text.closest import closest
from preftts.text.error_rates import Counting
from preftts.text.languages import language_of
from preftts.text.normalise import normalise
from preftts.text.tags import Tags

RATES = ["cer", "wer", "pinyin_cer", "nv_cer"]


def own_cases():
    for line in Path(__file__).with_name("spellings.txt").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            language, _, rest = line.partition(" | ")
            text, *others = re.split(" ([=!]) ", rest)
            for verdict, transcript in zip(others[::2], others[1::2], strict=True):
                yield text, transcript, None if language == "?" else language, verdict == "="


def check(text, transcript, language, is_same):
    for sides in ((text, transcript), (transcript, text)):
        found = Counting().errors(*sides, language, RATES)
        assert [errors.edits == 0 for errors in found.values()] == [is_same] * 4, (sides, found)
        assert align(*Counting().tokens(*sides, language)) == found["nv_cer"]


@pytest.mark.parametrize(("text", "transcript", "language", "is_same"), list(own_cases()))
def test_only_the_same_speech_has_no_error(text, transcript, language, is_same):
    check(text, transcript, language, is_same)


def test_the_shared_cases(speech):
    rows = read_jsonl(speech.parent / "cases" / "spelling.jsonl")
    assert rows
    for row in rows:
        check(row["text"], row["transcript"], row["language"], row["same_speech"])


@pytest.mark.parametrize("language", sorted({c for c in CONVERTER_CLASSES if len(c) == 2} - {"kz"}))
def test_numbers_in_each_language_of_num2words(language):
    for number in (3, 17, 42, 250):
        spoken = num2words(number, lang=language)
        assert preftts.cer(str(number), spoken, language) == 0
        for wrong in (f"{number + 1}", f"-{number}", f"{number}%", f"{number}.5", f"€{number}"):
            assert preftts.cer(wrong, spoken, language) > 0


@pytest.mark.parametrize("language", ["en", "zh", "de", "fr", "ru", "ja", "ko", "es"])
def test_two_different_numbers_never_match(language):
    rng = random.Random(0)
    for _ in range(150):
        digits = str(rng.randrange(1, 10 ** rng.randint(1, 5)))
        other = rng.choice([digits + "0", digits[::-1], digits.replace("0", ""), digits[1:]])
        assert (preftts.cer(digits, other, language) == 0) == (digits == other), (digits, other)


@pytest.mark.parametrize(
    ("text", "transcript", "cer", "wer"),
    [
        ("room 105", "room one oh nine", (2, 13), (1, 4)),  # one oh five
        ("$4.50", "four dollars and fifteen cents", (3, 24), (1, 5)),
        ("-5", "five", (5, 9), (1, 2)),
        ("Mr. Hale", "mister hall", (1, 10), (1, 2)),
        ("15", "", (7, 7), (1, 1)),
    ],
)
def test_edits_and_length_are_those_of_the_closest_reading(text, transcript, cer, wer):
    found = Counting().errors(text, transcript, "en", ["cer", "wer"])
    assert found == {"cer": Errors(*cer), "wer": Errors(*wer)}


def test_pinyin_takes_the_reading_that_sounds_closest():
    assert Counting().errors("110", "腰腰零", "zh", ["pinyin_cer"]) == {"pinyin_cer": Errors(0, 3)}


slots = st.lists(st.lists(st.text("abc", max_size=3), min_size=1, max_size=3), max_size=3)


def edits_of(said, heard):
    picked = (
        [readings[pick] for readings, pick in zip(side, picks, strict=True)]
        for side, picks in zip((said, heard), closest(said, heard), strict=True)
    )
    return align(*map("".join, picked)).edits


@given(slots, slots)
def test_the_closest_pair_is_that_of_trying_all(said, heard):
    pairs = product(product(*said), product(*heard))
    assert edits_of(said, heard) == min(align("".join(a), "".join(b)).edits for a, b in pairs)


def test_one_wrong_word_among_many_numbers_is_one_error():
    rng = random.Random(0)
    numbers = [rng.randrange(1100, 2000) for _ in range(200)]
    text = " ".join(f"cat {number}" for number in numbers)
    heard = " ".join(f"cat {num2words(n, to=rng.choice(['year', 'cardinal']))}" for n in numbers)
    heard = normalise(heard)
    assert preftts.cer(text, heard) == 0
    wrong = heard[:2000] + heard[2000:].replace("cat", "cut", 1)
    found = Counting().errors(text, wrong, "en", ["cer", "wer"])
    assert found["cer"] == Errors(1, len(heard.replace(" ", "")))
    assert found["wer"].rate == pytest.approx(jiwer.wer(heard, wrong))


@pytest.mark.parametrize("language", ["en", "zh", "ru"])
def test_the_longest_texts_of_numbers_take_seconds(language):
    rng = random.Random(0)
    text, transcript = (
        " ".join(f"{rng.randrange(3000)}," for _ in range(length))[:length]
        for length in (5_000, 10_000)
    )
    start = time.process_time()
    assert preftts.cer(text, transcript, language) > 0
    assert time.process_time() - start < 20


@given(
    st.lists(st.sampled_from([*"0129 .,:/-%$€°'+sm年万", "12", "000", "th", "[sigh]", "½", "٣"])),
    st.sampled_from(["en", "zh", "de", "ru", "ja", "ko", "fr", "yo", None]),
)
def test_any_row_of_signs_matches_itself_and_has_a_length(pieces, language):
    text = "".join(pieces)
    assert not any(e.edits for e in Counting().errors(text, text, language, RATES).values())
    missed = Counting().errors(text, "", language, RATES).values()
    assert all(errors.edits == errors.length for errors in missed)


@pytest.mark.parametrize("form", ["{}", "0.{}", "${}.50", "{}th", "{}s", "1-{}%", "{}/3", "{} May"])
def test_thousands_of_digits_are_read_one_by_one(form):
    text = form.format("12" * 2400)
    assert preftts.cer(text, text.replace("1212", "1312", 1)) > 0


def test_only_known_tags_are_left_out():
    assert normalise("a [Laughter] <b> [sic] c") == "a b sic c"
    own = Counting(Tags(inventory=("giggle",)))
    assert own.errors("a [giggle]", "a [Cough]", "en", ["cer"])["cer"] == Errors(0, 1)
    assert preftts.cer("a [giggle]", "a") == 6 / 7


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Good day", "en"),
        ("The value of π", "en"),
        ("我用iPhone", "zh"),
        ("東京に行く", "ja"),
        ("大韓民國 만세", "ko"),
        ("ใช้ iPhone ทุกวัน", "th"),
        ("Привет", "ru"),
        ("ᏣᎳᎩ", "mis"),
        ("请慢说<|endofprompt|>Hello", "en"),
    ],
)
def test_the_language_is_guessed_from_the_script(text, language):
    assert language_of(text, None) == language


def test_plain_text_loads_no_number_library():
    code = (
        "import sys, preftts; preftts.cer('Good day.', 'good bay');"
        "print({'babel', 'num2words', 'unicode_rbnf', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

import pytest
from hypothesis import given
from hypothesis import strategies as st

import preftts
from preftts.text.alignment import Errors
from preftts.text.error_rates import Counting
from preftts.text.normalise import normalise


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("kitten", "sitting", 3 / 6),
        ("Good night!", "goodnight", 0),
        ("Don’t stop", "DON'T STOP", 0),
        ("今天很好", "今天很号", 0.25),
        ("今天天气很好。", "今天天氣很好", 0),
        ("百分之六十", "60%", 0),
        ("二零二四年有三点五个", "2024年有3.5个", 0),
        ("in fourteen fifty-five", "In 1455.", 0),
        ("the twenty first costs five dollars", "The 21st costs $5", 0),
        ("one thousand, two hundred", "1,200", 0),
        ("zero zero seven", "007", 0),
        ("ＡＢＣ", "abc", 0),
        ("well [Laughter] then <sigh>", "well then", 0),
        ("Speak slowly.<|endofprompt|>hello", "hello", 0),
        ("hello", "", 1),
        ("", "", 0),
        ("...", "ab", 2),
        ("कि", "की", 0.5),
    ],
)
def test_cer(reference, hypothesis, expected):
    assert preftts.cer(reference, hypothesis) == pytest.approx(expected)


def test_language_decides_how_digits_are_read():
    assert preftts.cer("12", "十二", language="zh-CN") == 0
    assert preftts.cer("12", "twelve", language="EN") == 0
    assert normalise("12 Äpfel", "de") == "zwölf äpfel"


def test_wer_counts_words_and_chinese_characters():
    assert Counting().errors("good night", "goodnight", "en", ["wer"])["wer"] == Errors(2, 2)
    assert Counting().errors("我爱 Python", "我要python", "zh", ["wer"])["wer"] == Errors(1, 3)


@given(
    st.text(max_size=30) | st.text("0123456789.,%$ sth年", max_size=40),
    st.sampled_from(["en", "zh"]),
)
def test_any_text_matches_itself(text, language):
    assert preftts.cer(text, text, language) == 0

import pytest
from builders import read_jsonl
from hypothesis import given
from hypothesis import strategies as st
from pypinyin import Style, lazy_pinyin

import preftts
from preftts.text.alignment import Errors
from preftts.text.error_rates import Counting
from preftts.text.tag_counts import TagCount, count_tags
from preftts.text.tags import EMILIA_NV, Tags, respell, without_tags
from preftts.text.tokens import tagged_characters, with_tags_of


def tokens(text, language=None):
    return " ".join(Counting().tokens(text, "", language)[0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("你好[Laughter]吗？", "ni3 hao3 [laughter] ma5"),
        ("银行行长要行走", "yin2 hang2 hang2 zhang3 yao4 xing2 zou3"),
        ("銀 行", "yin2 hang2"),
        ("银[Cough]行", "yin2 [cough] hang2"),
        ("won[Cough]derful day", "wonderful [cough] day"),
        ("don[Cough]'t go", "dont [cough] go"),
        ("我用iPhone[Sigh]拍", "wo3 yong4 iphone [sigh] pai1"),
        ("[Sigh][Uhm] well <sigh>", "[sigh] [uhm] well [sigh]"),
        ("有1[Uhm]2个", "you3 shi2 er4 [uhm] ge4"),
        ("2024[Uhm]年", "er4 ling2 er4 si4 [uhm] nian2"),
        ("In 21 [Sigh] days", "in twenty one [sigh] days"),
        ("好［Ｌaughter］好【Question-ah】＜sigh＞", "hao3 [laughter] hao3 [question-ah] [sigh]"),
        ("【AI】来", "ai lai2"),
        ("<laughter>so good</laughter>", "[laughter] so good"),
        ("Say it with a [Sigh].<|endofprompt|>no", "no"),
        ("[Laughter]", "[laughter]"),
        ("", ""),
    ],
)
def test_tokens(text, expected):
    assert tokens(text) == expected


def test_japanese_is_not_read_as_mandarin():
    assert tokens("銀行", "ja") == "銀 行"


@pytest.mark.parametrize(
    ("reference", "hypothesis", "w_nv", "expected"),
    [
        ("他在做[Laughter]", "她再坐<laughter>", 1, 0),
        ("今天很好", "今天很号", 1, 1 / 4),
        ("天气[Sigh]", "天氣[sigh]", 5, 0),
        ("百分之六十", "60%", 1, 0),
        ("你好[Laughter]吗", "你好吗", 1, 1 / 4),
        ("你好[Laughter]吗", "你好吗", 5, 5 / 8),
        ("你好[Laughter]吗", "你好哈吗", 5, 5 / 8),
        ("你好[Laughter]吗", "你号[Cough]吗", 10, 11 / 13),
        ("你好", "你[Cough]好", 5, 5 / 2),
        ("[Sigh] good night", "good night [Sigh]", 1, 2 / 3),
        ("[Sigh] good night", "good night [Sigh]", 10, 4 / 12),
        ("[Sigh]", "", 0.5, 1),
        ("[Sigh][Cough]", "[Cough]", 5, 1 / 2),
        ("", "", 5, 0),
        ("", "[Sigh] a", 5, 6),
    ],
)
def test_nv_cer(reference, hypothesis, w_nv, expected):
    assert preftts.nv_cer(reference, hypothesis, w_nv=w_nv) == pytest.approx(expected)


@pytest.mark.parametrize("w_nv", [0, -1, float("nan"), float("inf")])
def test_a_weight_must_be_a_positive_number(w_nv):
    with pytest.raises(ValueError, match="w_nv"):
        preftts.nv_cer("a", "a", w_nv)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("a [Sigh] b [Cough]", "[sigh] x y z", 1 / 2),
        ("[Sigh]", "[Cough][Uhm][Uhm]", 3),
        ("[Sigh] a", "a <sigh>", 0),
        ("no tag", "no [Cough] tag", None),
    ],
)
def test_pcer(reference, hypothesis, expected):
    assert preftts.pcer(reference, hypothesis) == expected


pieces = st.sampled_from([*"银行长大重乐 ，。'", "ab", "c", "12", "年", "[Sigh]", "【Cough】"])


@given(st.lists(pieces, max_size=10))
def test_tags_never_change_how_words_are_read(parts):
    words = [token for token in tokens("".join(parts), "zh").split() if "[" not in token]
    plain = "".join(part for part in parts if part[0] not in "[【")
    assert words == tokens(plain, "zh").split()


def test_pinyin_is_pypinyins_on_real_sentences(speech):
    for row in read_jsonl(speech / "aishell" / "manifest.jsonl"):
        expected = lazy_pinyin(row["text"], Style.TONE3, neutral_tone_with_five=True)
        assert tokens(row["text"]).split() == expected


def test_the_papers_rule_makes_cer_the_rate_without_tags():
    found = Counting(rule="nv_paper").errors("他 [Sigh] ok", "她 oke", None, ["cer", "pinyin_cer"])
    assert found == {"cer": Errors(1, 2), "pinyin_cer": Errors(1, 2)}


@pytest.mark.parametrize(
    ("reference", "hypothesis", "language", "expected"),
    [
        # Characters, not pinyin; the text-only rate is divided by a length that counts the tag.
        ("他好，[Laughter]OK", "她好ok", "zh", [(1, 4), (2, 4), (1, 1)]),
        # Tags are case-sensitive, and an unlisted one counts in PCER alone.
        ("好[Crying][Sigh]", "好[sigh]", "zh", [(0, 2), (1, 2), (2, 2)]),
        ("六十", "60", "zh", [(2, 2), (2, 2), (0, 0)]),
        ("I'm sure, don't [Uhm]!", "i am SURE do not[Uhm]", "en", [(0, 6), (0, 6), (0, 1)]),
        ("[Shh]", "two words", "en", [(1, 0), (1, 0), (1, 1)]),
    ],
)
def test_nv_benchs_rule(reference, hypothesis, language, expected):
    rates = ["cer", "nv_cer", "pcer"]
    found = Counting(rule="nv_bench").errors(reference, hypothesis, language, rates)
    assert [found[rate] for rate in rates] == [Errors(*counts) for counts in expected]


def test_spellings_of_corpus_model_and_recogniser_meet_in_one_tag():
    tags = Tags(
        ("Laughter", "[Breathing]"),
        corpus={"（笑）": None, "[笑声]": "laughter", "<strong>": None},
        recogniser={"<|Breath|>": "Breathing", "[LAUGH]": "[Laughter]"},
        model={"Breathing": "[breath]"},
    )
    reference = "好[笑声]<strong>好</strong>[Breathing]"
    found = Counting(tags).errors(reference, "好[laugh]好<|Breath|>", None, ["nv_cer"])
    assert found["nv_cer"] == Errors(0, 4)
    assert respell(tags.standardise(reference), tags.model_spellings) == "好[laughter]好[breath]"
    assert "[cough] is not in the inventory" in tags.unknown(tags.standardise("<Cough>"))[0]


def test_the_inventory():
    assert len(set(EMILIA_NV)) == 18
    with pytest.raises(ValueError, match="not in the inventory"):
        Tags(corpus={"[laugh]": "Laugther"})


@pytest.mark.parametrize(
    ("text", "expected"),
    [("[sigh] Oh [uhm] no. [cough]", "Oh no."), ("好[sigh][uhm]吧", "好吧"), ("a [uhm]b", "a b")],
)
def test_text_without_its_tags(text, expected):
    assert without_tags(text) == expected


@pytest.mark.parametrize(
    ("tagged", "transcript", "expected"),
    [
        ("the kin [sigh] fond it [uhm]", "THE KING FOUND IT", "the king [sigh] found it [uhm]"),
        ("[sigh] [uhm] old", "[cough] Bold.", "[sigh] [uhm] bold"),
        ("你好[sigh]吗", "你号吗？", "ni3 hao4 [sigh] ma5"),
        ("a [sigh] b", "", "[sigh]"),
    ],
)
def test_one_recognisers_tags_join_anothers_words(tagged, transcript, expected):
    assert tokens(with_tags_of(tagged, transcript)) == expected


def test_a_tag_is_one_symbol_for_the_trained_recogniser():
    assert tagged_characters("[sigh] No, 好吧!", None) == ["[sigh]", " ", "n", "o", "好", "吧"]


def test_precision_and_recall():
    counts = count_tags(
        [(["[sigh]", "a", "[sigh]"], ["[sigh]", "[uhm]"]), (["[uhm]"], ["[uhm]", "[shh]"])]
    )
    assert counts["[sigh]"] == TagCount(said=2, heard=1, both=1)
    shares = {tag: (count.precision, count.recall) for tag, count in counts.items()}
    assert shares == {"[sigh]": (1, 0.5), "[uhm]": (0.5, 1), "[shh]": (0, None)}

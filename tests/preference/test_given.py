import pytest
from builders import save, vowels, write_jsonl

from preftts.common.errors import InputError
from preftts.preference.given import read_clips, select_given
from preftts.preference.rule import PairRule

RULE = PairRule("single", ("mos:higher",))


def sets_in(path, takes="pairs"):
    """With each clip as its codes, or as its file's name."""
    clips = read_clips(path, lambda row: None)
    speech = {c.id: c.source.row.get("codes") or c.source.audio.file.name for c in clips}
    return [
        (
            *([speech[name] for name in side] for side in (found.chosen, found.rejected)),
            *found.weights.values(),
        )
        for found in select_given(clips, RULE, takes).sets
    ]


@pytest.fixture
def path(tmp_path):
    for name in "ab":
        save(vowels("a"), tmp_path / f"{name}.wav")
    return tmp_path / "given.jsonl"


def test_a_side_is_audio_or_codes_and_every_pair_is_a_set(path):
    pair = {"text": "hi", "chosen": "a.wav", "rejected": [1, 2]}
    other = {
        "text": "hi",
        "chosen": {"codes": [1, 2], "audio": "gone.wav"},
        "rejected": {"audio": "b.wav"},
    }
    assert sets_in(write_jsonl(path, [pair, pair, other | {"weight": 0.5}])) == [
        *[(["a.wav"], [[1, 2]])] * 2,
        ([[1, 2]], ["b.wav"], 0.5, 0.5),
    ]


def test_labels_pair_up_within_a_prompt_unless_the_objective_takes_them_alone(path):
    labels = [("hi", "Good"), ("hi", False), ("hi", 0), ("bye", True)]
    write_jsonl(path, [{"text": t, "codes": [n], "label": v} for n, (t, v) in enumerate(labels)])
    assert sets_in(path) == [([[0]], [[1], [2]])]
    assert sets_in(path, "labels") == [([[0]], [[1], [2]]), ([[3]], [])]


def test_a_spreadsheet_of_scores_gives_what_json_lines_do(path):
    rows = [
        {"text": "1984", "audio": f"{name}.wav", "mos": mos} for name, mos in (("a", 2), ("b", 4.5))
    ]
    (sheet := path.with_suffix(".csv")).write_text(
        "Text;Audio;mos;label\r\n1984;a.wav;2;\r\n1984;b.wav;4.5;\r\n", "utf-8-sig"
    )
    assert sets_in(sheet) == sets_in(write_jsonl(path, rows)) == [(["b.wav"], ["a.wav"])]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"codes": None}, ":2: a clip needs its codes or its audio"),
        ({"codes": None, "audio": "c.wav"}, ":2: .*c.wav does not exist"),
        ({"mos": None, "label": "fine"}, ":2: label must be good or bad, not 'fine'"),
        ({"mos": "high"}, ":2: mos must be a finite number"),
        ({"weight": 0}, ":2: weight must be a number above 0"),
        ({"text": "bye"}, ":2: this prompt has another text at .*:1"),
        ({"speaker": "bob"}, ":2: this prompt has another speaker at .*:1"),
        ({"id": "one"}, ":2: id .* was already used at .*:1"),
        ({"chosen": [5]}, ":2, rejected: a clip needs its codes or its audio"),
        ({"chosen": [5], "rejected": [5]}, ":2, rejected: this clip is both good and bad"),
    ],
)
def test_a_faulty_row_is_named(path, change, message):
    first = {"id": "one", "prompt_id": "p", "text": "hi", "codes": [1], "mos": 3}
    with pytest.raises(InputError, match=f"given.jsonl{message}"):
        sets_in(write_jsonl(path, [first, first | {"id": "two", "codes": [2]} | change]))


def test_what_an_objective_cannot_use_is_explained(path):
    with pytest.raises(InputError, match="give the scored rows"):
        sets_in(write_jsonl(path, [{"prompt_id": "p", "chosen": ["a"], "rejected": ["b"]}]))
    with pytest.raises(InputError, match="needs each clip's scores"):
        sets_in(write_jsonl(path, [{"text": "a", "chosen": [1], "rejected": [2]}]), "scored_pairs")
    with pytest.raises(InputError, match=":257: a prompt may have 256 clips"):
        sets_in(write_jsonl(path, [{"text": "a", "codes": [n], "mos": n} for n in range(300)]))

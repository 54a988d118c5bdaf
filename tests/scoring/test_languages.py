import json
import string

import pytest
from builders import preftts, read_jsonl, save, vowels, write_jsonl
from toy import Experiment

from preftts.common.errors import InputError
from preftts.data.records import Prompt, Utterance
from preftts.pipeline.execution.targets import Targets
from preftts.scoring.asr.languages import TRUST_VARIABLE, language_problems

LATIN = ["<pad>", "<unk>", "|", "'", *string.ascii_uppercase]


def vocabulary(symbols):
    return {"vocab.json": json.dumps({symbol: label for label, symbol in enumerate(symbols)})}


def whisper(**config):
    return {"generation_config.json": json.dumps(config)}


RECOGNISERS = {
    "english": ("ctc", vocabulary(LATIN)),
    "carded": ("ctc", vocabulary(LATIN) | {"README.md": "---\nlanguage: nl\n---\n# A model"}),
    "german": ("ctc", vocabulary([*LATIN, *"ÄÖÜ"])),
    "whisper.en": ("whisper", whisper(is_multilingual=False)),
    "whisper": ("whisper", whisper(lang_to_id={"<|en|>": 1, "<|no|>": 2, "<|zh|>": 3})),
    "paraformer": ("paraformer", {"tokens.json": json.dumps(["你", *string.ascii_lowercase])}),
    "sensevoice": ("sensevoice", {}),
    "nv_asr": ("nv_asr", {}),
    "trained": ("trained", {"alphabet.json": json.dumps([*string.ascii_lowercase, "[sigh]"])}),
    "unreadable": ("ctc", {"vocab.json": "[1"}),
}


def recogniser(name, folder):
    kind, files = RECOGNISERS[name]
    for file, content in files.items():
        (folder / file).write_text(content, "utf-8")
    return f"{kind}:{folder}"


def row(text, language=None):
    return Utterance(Prompt(text, text, language=language), "rows.jsonl:1")


@pytest.mark.parametrize(
    ("name", "text", "language", "is_known"),
    [
        ("english", "A café [sigh] by the sea", None, True),
        ("english", "慢慢说<|endofprompt|>Good day", "en", True),
        ("english", "今天很好", None, False),
        ("english", "今天很好", "zh", False),
        ("english", "สวัสดี", None, False),
        ("english", "Guten Tag", "de", False),
        ("german", "Guten Tag", "de", True),
        ("german", "Привет", None, False),
        ("carded", "Goede dag", "nl", True),
        ("carded", "Goede dag", None, True),
        ("carded", "Good day", "en", False),
        ("whisper.en", "Good day", None, True),
        ("whisper.en", "Guten Tag", "de", False),
        ("whisper.en", "Привет", None, False),
        ("whisper", "God dag", "nb", True),
        ("whisper", "今天很好", None, True),
        ("whisper", "東京に行く", None, False),
        ("paraformer", "今天用iPhone", "zh", True),
        ("paraformer", "東京に行きます", None, False),
        ("paraformer", "Bonjour", "fr", False),
        ("sensevoice", "東京に行く", None, True),
        ("sensevoice", "สวัสดี", None, False),
        ("nv_asr", "안녕", "ko", False),
        ("trained", "Good day", "en", True),
        ("trained", "今天很好", None, False),
        ("unreadable", "今天很好", None, True),
    ],
)
def test_a_recogniser_must_know_the_language(tmp_path, name, text, language, is_known):
    assert (not language_problems(recogniser(name, tmp_path), [row(text, language)])) == is_known


def test_one_yet_to_be_trained_knows_its_rows_languages():
    training = [row("the quick brown fox", "en")]
    assert not language_problems("trained", [row("the fox", "en")], training)
    assert language_problems("trained", [row("ein Fuchs", "de")], training)
    assert language_problems("trained", [row("狐狸")], training)


def test_score_refuses_before_it_loads_the_weights(tmp_path):
    audio = save(vowels("a"), tmp_path / "a.wav").name
    rows = [{"text": text, "audio": audio} for text in ("Hello", "你好", "再见")]
    manifest, name = write_jsonl(tmp_path / "rows.jsonl", rows), recogniser("english", tmp_path)
    result = preftts("score", manifest, "--metrics", "cer", "--asr", name)
    assert result.returncode
    assert "rows.jsonl:2: the recogniser" in result.stderr
    assert "(Han script) (2 such rows): it cannot write 你" in result.stderr


def test_planning_refuses_a_judge_unless_it_is_trusted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    experiment, manifest = Experiment.create(tmp_path), tmp_path / "data" / "manifest.jsonl"
    write_jsonl(manifest, [row | {"language": "fi"} for row in read_jsonl(manifest)])
    (folder := tmp_path / "judge").mkdir()
    experiment.set("scoring.judge", recogniser("whisper.en", folder))
    with pytest.raises(InputError, match=r"manifest.jsonl:21: .* the language fi .* it knows en"):
        Targets({}).markers("table2", [])
    assert Targets({}).markers("share", []) == []  # what was trained can still be kept
    monkeypatch.setenv(TRUST_VARIABLE, "1")
    assert Targets({}).markers("table2", [])

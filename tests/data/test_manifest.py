import json

import numpy as np
import pytest
import soundfile
from builders import save, silence, vowels, write_jsonl

from preftts.common.errors import InputError
from preftts.data.audio.recordings import MAX_SECONDS, read_clip
from preftts.data.manifests.check import check_manifest
from preftts.data.manifests.reading import read_manifest
from preftts.data.records import Prompt
from preftts.data.sources import Source
from preftts.data.text_files import MAX_LINE

ROW = {
    "id": "0001",
    "text": "Hello\u2028there",
    "audio": "音 频/a.wav",
    "speaker": 7,
    "mood": "calm",
}


@pytest.mark.parametrize("layout", ["{}\n", "\ufeff{}", "\r\n{}\r\n\r\n", "  {} \r"])
def test_ways_of_saving_give_the_same_record(tmp_path, layout):
    path = tmp_path / "m.jsonl"
    path.write_bytes(layout.format(json.dumps(ROW, ensure_ascii=False)).encode())
    (utterance,) = read_manifest(path)
    assert utterance.prompt == Prompt("0001", "Hello\u2028there", "7")
    assert utterance.audio.file == tmp_path / "音 频" / "a.wav"
    assert utterance.row == ROW


def test_a_default_id_does_not_depend_on_the_line(tmp_path):
    rows = [{"text": "one"}, {"text": "two"}]
    forward = read_manifest(write_jsonl(tmp_path / "a.jsonl", rows))
    backward = read_manifest(write_jsonl(tmp_path / "b.jsonl", rows[::-1]))
    assert [u.prompt for u in forward] == [u.prompt for u in backward][::-1]


def test_every_problem_is_reported_with_its_line(tmp_path):
    save(vowels("a"), tmp_path / "good.wav")
    save(silence(0), tmp_path / "empty.wav")
    save(silence(MAX_SECONDS + 1), tmp_path / "long.flac")
    soundfile.write(tmp_path / "nan.wav", np.full(9, np.nan), 16_000, "FLOAT")
    soundfile.write(tmp_path / "loud.wav", np.full(9, 9000.0), 16_000, "FLOAT")
    (tmp_path / "junk.wav").write_text("not audio")
    cases = [
        ('{"id": "a", "text": "one", "audio": "good.wav", "split": "train"}', None),
        ('{"id": "a", "text": "two"}', "id 'a' was already used at"),
        ('{"text": " "}', "text is missing"),
        ('{"text": "x",}', "not JSON"),
        ('["text"]', "one JSON object"),
        ('{"text": "x", "speaker": [1]}', "speaker must be text"),
        ('{"text": "x", "language": "en."}', "language must be a code"),
        ('{"text": "x", "audio": "gone.wav"}', "gone.wav does not exist"),
        ('{"text": "x", "audio": "empty.wav"}', "holds no audio"),
        ('{"text": "x", "audio": "junk.wav"}', "cannot be decoded"),
        ('{"text": "x", "audio": "long.flac"}', "the limit is"),
        ('{"text": "x", "audio": "nan.wav"}', "not finite"),
        ('{"text": "x", "audio": "good.wav", "prompt_audio": "./good.wav"}', "leaks the answer"),
        ('{"text": "x", "audio": "loud.wav"}', "full scale is 1"),
        ('{"text": "x", "audio": "good.wav#t=0.1,9"}', "lies outside its file"),
        ('{"text": "x", "audio": "good.wav#t=0,&channel=1"}', "has only 1 channels"),
        ('{"text": "x", "audio": "good.wav#row=1"}', "cannot be read"),
        ('{"text": "x", "audio": "rm -r data |"}', "commands are never run"),
        ('{"text": "x", "audio": "s3://bucket/a.wav"}', "not the path of a file"),
        (json.dumps({"text": "x", "audio": "a" * 5000}), "does not exist"),
        ('{"text": "so [giggle]"}', "[giggle] is not in the inventory"),
        ('{"text": "\\ud800"}', "half of a surrogate pair"),
        ('{"text": ' + "[" * 100_000, "nested too deeply"),
        ('{"text": "y", "split": "val"}', "split must be one of"),
        ('{"text": "One!", "split": "test"}', "also in train"),
    ]
    path = tmp_path / "m.jsonl"
    path.write_text("\n".join(line for line, _ in cases))
    with pytest.raises(InputError) as caught:
        check_manifest(path)
    problems = {line.split(": ")[0]: line for line in str(caught.value).splitlines()}
    assert len(problems) == len(cases) - 1
    for number, (_, cause) in enumerate(cases[1:], start=2):
        assert cause in problems[f"{path}:{number}"]


def test_spellings_of_a_speaker_or_a_language_are_one(tmp_path):
    rows = [
        {"text": "a", "speaker": "Zo\u00eb", "language": "English"},
        {"text": "b", "speaker": "Zoe\u0308 ", "language": "ｅｎ-GB"},
    ]
    prompts = [u.prompt for u in read_manifest(write_jsonl(tmp_path / "m.jsonl", rows))]
    assert {(prompt.speaker, prompt.language) for prompt in prompts} == {("Zo\u00eb", "en")}


def test_a_row_shows_all_its_faults_at_once(tmp_path):
    rows = [{"id": 1, "text": "a"}, {"id": 1, "text": "", "audio": "gone.wav"}] * 40
    with pytest.raises(InputError) as caught:
        check_manifest(write_jsonl(tmp_path / "m.jsonl", rows))
    assert str(caught.value).count("m.jsonl:80: ") == 3


def test_a_line_past_the_limit_is_refused_without_reading_the_rest(tmp_path):
    with (path := tmp_path / "m.jsonl").open("wb") as file:
        file.write(b'{"text": "a"}\n')
        file.truncate(1000 * MAX_LINE)  # sparse
    with pytest.raises(InputError, match=r"m\.jsonl:2: the line has over"):
        read_manifest(path)


def test_other_encodings_are_refused_by_line(tmp_path):
    path = tmp_path / "m.jsonl"
    path.write_bytes('{"text": "a"}\n{"text": "café"}'.encode("cp1252"))
    with pytest.raises(InputError, match=r"m\.jsonl:2: not UTF-8"):
        read_manifest(path)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_stereo_and_sample_formats_read_alike(tmp_path, subtype):
    samples = vowels("a").samples
    soundfile.write(tmp_path / "a.wav", np.c_[2 * samples, 0 * samples], 16_000, subtype)
    np.testing.assert_allclose(
        read_clip(Source(tmp_path / "a.wav"), "").samples, samples, atol=1e-4
    )

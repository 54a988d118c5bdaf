"""Every format, filled with the same clips, gives the same records."""

import csv
import gzip
import io
import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from builders import preftts, read_jsonl, save, vowels, write_jsonl

from preftts.common.errors import InputError
from preftts.data.audio import Waveform, read_audio
from preftts.data.audio.recordings import read_clip
from preftts.data.manifests.check import check_manifest
from preftts.data.manifests.reading import read_manifest

AWKWARD = {
    "0001": '"Stop," she said; now.',
    "NA": 'an open "quote',
    "1e5": 'that closes here"',
    "三": "=今天，很好[Laughter]",
}
WRITERS = {}


def writes(speakers=True):
    return lambda write: WRITERS.setdefault(write.__name__, (write, speakers))[0]


def lines(path, rows):
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_text("".join(f"{row}\n" for row in rows), "utf-8")
    return path


def joined(folder, rows):
    """One long recording, and each row's start and duration in it."""
    clips = [read_audio(folder / row["audio"]).samples for row in rows]
    save(Waveform(np.concatenate(clips), 16_000), folder / "long.flac")
    ends = np.cumsum([len(clip) for clip in clips]).tolist()
    return [((end - len(c)) / 16_000, len(c) / 16_000) for c, end in zip(clips, ends, strict=True)]


def renamed(rows, **names):
    return [{names.get(key, key): value for key, value in row.items()} for row in rows]


@writes()
def ours(folder, rows):
    return write_jsonl(folder / "m.jsonl", rows)


@writes()
def nemo(folder, rows):
    rows = [
        row | {"audio": "long.flac", "offset": start, "duration": seconds}
        for row, (start, seconds) in zip(rows, joined(folder, rows), strict=True)
    ]
    return write_jsonl(folder / "m.json", renamed(rows, audio="audio_filepath"))


@writes()
def wenet(folder, rows):
    (folder / "data").mkdir()
    return write_jsonl(folder / "data/data.list", renamed(rows, id="key", audio="wav", text="txt"))


@writes()
def emilia(folder, rows):
    return write_jsonl(folder / "m.jsonl", renamed(rows, id="_id", audio="wav"))


@writes()
def nv_bench(folder, rows):
    return lines(folder / "m.json", [json.dumps(renamed(rows, audio="wav_path"), indent=2)])


@writes()
def spreadsheet(folder, rows, separator=",", name="m.csv"):
    with (folder / name).open("w", encoding="utf-8-sig", newline="") as file:
        header = ["ID", " Text", "Audio Path", "SPEAKER", ""]
        body = [[*row.values(), ""] for row in rows]
        csv.writer(file, delimiter=separator).writerows([["My data"], header, *body, [""] * 5, []])
    return folder / name


@writes()
def semicolons(folder, rows):
    return spreadsheet(folder, rows, ";")


@writes()
def quoted_tsv(folder, rows):
    return spreadsheet(folder, rows, "\t", "m.tsv")


@writes()
def raw_tsv(folder, rows):
    return lines(folder / "m.tsv", map("\t".join, [rows[0], *(row.values() for row in rows)]))


@writes()
def kaldi(folder, rows):
    for name, field in (("text", "text"), ("utt2spk", "speaker"), ("wav.scp", "audio")):
        lines(folder / "data/train" / name, (f"{row['id']}\t{row[field]}" for row in rows))
    return folder / "data/train"


@writes()
def kaldi_segments(folder, rows):
    data, spans = kaldi(folder, rows), zip(rows, joined(folder, rows), strict=True)
    lines(data / "segments", (f"{row['id']} all {at} {at + long}" for row, (at, long) in spans))
    return lines(data / "wav.scp", ["all long.flac"])


@writes()
def lhotse(folder, rows):
    spans = joined(folder, rows)
    source = {"type": "file", "channels": [0], "source": "long.flac"}
    recording = {"id": "all", "sources": [source], "duration": sum(spans[-1])}
    cuts = [
        {"id": "cut", "start": at / 2, "type": "MonoCut", "recording": recording}
        | {"supervisions": [row | {"start": at / 2, "duration": long, "channel": 0}]}
        for row, (at, long) in zip(rows, spans, strict=True)
    ]
    path = folder / "cuts.jsonl.gz"
    path.write_bytes(gzip.compress(write_jsonl(folder / "cuts", cuts).read_bytes()))
    return path


@writes(speakers=False)
def lj_speech(folder, rows):
    for row in rows:
        save(read_audio(folder / row["audio"]), folder / "wavs" / f"{row['id']}.wav")
    return lines(folder / "metadata.csv", (f"{row['id']}|raw|{row['text']}" for row in rows))


@writes(speakers=False)
def seed_tts_eval(folder, rows):
    return lines(
        folder / "meta.lst",
        (
            f"{row['id']}|{voice['text']}|{voice['audio']}|{row['text']}|{row['audio']}"
            for row, voice in zip(rows, rows[1:] + rows[:1], strict=True)
        ),
    )


def tar_of(path, members):
    path.parent.mkdir(exist_ok=True)
    with tarfile.open(path, "w") as tar:
        for name, content in members.items():
            (info := tarfile.TarInfo(name)).size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return path


@writes(speakers=False)
def web_dataset(folder, rows):
    for number, part in enumerate((rows[:2], rows[2:])):
        members = {}
        for row in part:
            members[f"{row['id']}.json"] = b'{"category": "[Laughter]"}'
            members[f"{row['id']}.txt"] = row["text"].encode()
            members[f"{row['id']}.wav"] = (folder / row["audio"]).read_bytes()
        tar_of(folder / "shards" / f"webdataset-{number:06}.tar", members)
    return folder / "shards"


@writes()
def cosyvoice(folder, rows):
    frame = pd.DataFrame(renamed(rows, id="utt", audio="wav", speaker="spk"))
    frame["audio_data"] = [(folder / name).read_bytes() for name in frame["wav"]]
    frame["wav"], frame["speech_token"] = "/gone.wav", [[1, 2]] * len(rows)
    frame.to_parquet(folder / "parquet_0.tar", row_group_size=3)
    return lines(folder / "data.list", ["/moved/parquet_0.tar"])


def awkward_rows(folder):
    files = (save(vowels("aei"[: n + 1]), folder / f"音 频/{n}.flac") for n in range(4))
    return [
        {"id": name, "text": text, "audio": f"音 频/{file.name}", "speaker": "007"}
        for (name, text), file in zip(AWKWARD.items(), files, strict=True)
    ]


def real_rows(folder, speech):
    rows = []
    for corpus in ("aishell", "librispeech"):
        for row in read_jsonl(speech / corpus / "manifest.jsonl")[::12]:
            row["audio"] = Path(shutil.copy(speech / corpus / row["audio"], folder)).name
            rows.append({field: row[field] for field in ("id", "text", "audio", "speaker")})
    return rows


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("name", WRITERS)
def test_the_same_records(tmp_path, request, name, real):
    write, has_speakers = WRITERS[name]
    rows = (
        real_rows(tmp_path, request.getfixturevalue("speech")) if real else awkward_rows(tmp_path)
    )
    utterances, _ = check_manifest(write(tmp_path, rows))
    for found, row in zip(utterances, rows, strict=True):
        assert (found.prompt.id, found.prompt.text) == (row["id"], row["text"])
        assert found.prompt.speaker == (row["speaker"] if has_speakers else None)
        expected = read_audio(tmp_path / row["audio"]).samples
        np.testing.assert_array_equal(read_clip(found.audio, "").samples, expected)


@pytest.mark.parametrize(("kind", "rate"), [("MP3", 44_100), ("OGG", 8_000), ("FLAC", 96_000)])
def test_packed_audio_is_known_by_its_bytes_and_written_out_by_a_safe_name(tmp_path, kind, rate):
    clip, content = vowels("aeiou", rate=rate), io.BytesIO()
    soundfile.write(content, np.c_[clip.samples, clip.samples], rate, format=kind)
    members = {"k.wav": content.getvalue(), "k.txt": b"a [Sigh]", "k.json": b'{"id": "../../x"}'}
    result = preftts("check", tar_of(tmp_path / "s.tar", members), "--out", tmp_path / "o/c.jsonl")
    assert "tags: sigh 1" in result.stdout
    (row,) = read_jsonl(tmp_path / "o/c.jsonl")
    assert row["audio"].startswith("c.audio/")
    assert np.corrcoef(read_audio(tmp_path / "o" / row["audio"]).samples, clip.samples)[0, 1] > 0.95


@pytest.mark.parametrize("keep", [700, 1536, 2000])
def test_a_shard_that_breaks_off_is_refused(tmp_path, keep):
    path = tar_of(tmp_path / "s.tar", {"a.txt": b"a", "a.wav": b"", "b.txt": b"b", "b.wav": b""})
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(InputError, match=r"s\.tar: is not a whole"):
        read_manifest(path)


def test_a_command_in_wav_scp_is_named_and_never_run(tmp_path):
    lines(tmp_path / "text", ["a one", "b two"])
    lines(tmp_path / "wav.scp", [f"a touch {tmp_path}/ran |", "c c.wav"])
    result = preftts("check", tmp_path)
    assert "wav.scp:1: the audio is the command 'touch" in result.stderr
    assert "text:2: b is not in wav.scp" in result.stderr
    assert "wav.scp:2: c has no line in text" in result.stderr
    assert not (tmp_path / "ran").exists()


def test_nv_benchs_truth_never_stands_in_for_missing_generated_audio(tmp_path):
    rows = [{"text": "a", "wav_path": "a.wav"}, {"text": "b", "wav_path": "b.wav"}]
    rows[1] |= {"target_wav_path": "g.wav", "ref_wav_path": "p.wav", "ref_text": "p"}
    first, second = read_manifest(write_jsonl(tmp_path / "m.json", rows))
    assert (first.audio, first.reference_audio.file.name) == (None, "a.wav")
    assert (second.audio.file.name, second.prompt_audio.file.name) == ("g.wav", "p.wav")


def test_our_rows_keep_fields_that_other_formats_would_read(tmp_path):
    row = {"text": "a", "audio": "a.wav", "key": "C", "offset": 3, "wav": "b.wav"}
    (found,) = read_manifest(write_jsonl(tmp_path / "m.jsonl", [row]))
    assert (found.row, found.audio.part) == (row, "")


@pytest.mark.parametrize(
    ("name", "rows", "expected"),
    [
        ("m.csv", ["id,text", "1,well, no"], "m.csv:2: has 3 cells"),
        ("m.csv", ["id,text", '1,"open', "2,b"], "m.csv:2: its quotation marks"),
        ("m.csv", ["text,Text", "a,b"], "two columns are called text"),
        ("m.csv", ["a,b", "c,d"], "no header names"),
        ("m.tsv", ["id\ttext", '1\t"open', '2\tclosed"'], ['"open', 'closed"']),
        ("m.tsv", ["id\ttext", '1\t"two', 'lines"'], ["two\nlines"]),
        ("m.csv", ["text", "well, yes"], ["well, yes"]),
        ("m.csv", ["sep=;", "id;text", "1;a, b"], ["a, b"]),
        ("metadata.csv", ["a|text", "b|more"], ["text", "more"]),
        ("metadata.csv", ["a|one, text, two"], ["one, text, two"]),
        ("m.lst", ["a|one", "b|two|p.wav"], ["one", "two"]),
    ],
)
def test_a_table_is_read_rightly_or_refused(tmp_path, name, rows, expected):
    path = lines(tmp_path / name, rows)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read_manifest(path)
    else:
        assert [row.prompt.text for row in read_manifest(path)] == expected


def test_published_manifests(speech):
    formats = speech.parent / "formats"
    (cut,) = read_manifest(formats / "lhotse/libri_cuts.json")
    assert (cut.prompt.speaker, cut.audio.part) == ("libri-spk1", "t=0.000000,10.000000")
    assert read_manifest(formats / "lhotse/ljspeech_cuts.json")[0].prompt.language == "en"
    assert read_manifest(formats / "wenet/data.list")[0].prompt.text == "广州市房地产中介协会分析"
    assert len(check_manifest(speech / "ljspeech/metadata.csv")[0]) == 8
    for name in ("kaldi_librispeech", "lhotse/supervisions.jsonl.gz"):
        with pytest.raises(InputError) as caught:
            read_manifest(formats / name)
        assert str(caught.value).count("is the command") == 3

import json
import subprocess
import sys

import pytest
from builders import BIN, preftts, read_jsonl, save, silence, vowels, write_jsonl

SCORES = [
    {"id": "a", "prompt_id": "p", "cer": 0, "sim": 0.8, "f0_rmse": 0.2},
    {"id": "b", "prompt_id": "p", "cer": 0.3, "sim": 0.75, "f0_rmse": 0.25},
    {"id": "c", "prompt_id": "p", "cer": 0, "sim": 0.72, "f0_rmse": 0.2},
]


def test_score_matches_the_reference_values(speech, tmp_path):
    manifest, out = speech / "ljspeech" / "scored.jsonl", tmp_path / "scores.jsonl"
    result = preftts("score", manifest, "--asr", "whisper:openai/whisper-tiny", "--out", out)
    assert result.returncode == 0, result.stderr
    for given, row in zip(read_jsonl(manifest), read_jsonl(out), strict=True):
        assert given.items() <= row.items()
        assert row["sim"] == pytest.approx(given["expected"]["secs"], abs=0.005)
        assert row["f0_rmse"] == pytest.approx(given["expected"]["f0_rmse_fastdtw"], abs=0.005)
        assert row["cer"] < 0.2


def test_broken_clips_go_from_score_to_the_rejected_side(tmp_path):
    save(vowels("aiueo"), tmp_path / "reference.wav")
    clips = {
        "good": vowels("aiueo", 165),
        "cut": vowels("aiueo"),
        "silent": silence(1),
        "empty": silence(0),
    }
    rows = [
        {"id": name, "prompt_id": "p", "text": "ai", "reference_audio": "reference.wav"}
        | {"audio": save(clip, tmp_path / f"{name}.wav").name, "truncated": name == "cut"}
        for name, clip in clips.items()
    ]
    manifest, out = write_jsonl(tmp_path / "m.jsonl", rows), tmp_path / "scores.jsonl"
    preftts("score", manifest, "--metrics", "sim,f0_rmse", "--pitch", "dio", "--out", out)
    scored = read_jsonl(out)
    assert [row["broken"] for row in scored] == [None, "truncated", "empty", "empty"]
    assert [(row["sim"], row["f0_rmse"]) for row in scored[2:]] == [(0, 1), (0, 1)]
    result = preftts("pairs", out, "--strategy", "combined", "--metrics", "sim,f0_rmse")
    assert json.loads(result.stdout) == {
        "prompt_id": "p",
        "chosen": ["good"],
        "rejected": ["empty"],
    }


@pytest.mark.parametrize(
    ("options", "rejected"), [([], ["b"]), (["--sim-margin", 0.05], ["b", "c"])]
)
def test_pairs(tmp_path, options, rejected):
    scores, out = write_jsonl(tmp_path / "s.jsonl", SCORES), tmp_path / "new" / "sets.jsonl"
    result = preftts("pairs", scores, "--strategy", "mpo", "--out", out, *options)
    assert read_jsonl(out) == [{"prompt_id": "p", "chosen": ["a"], "rejected": rejected}]
    assert "1 sets from 1 prompts" in result.stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"sim": "high"}, "sim must be a finite"), ({"cer": float("nan")}, "cer must be a finite"),
     ({"prompt_id": None}, "id and prompt_id"), ({"id": "a"}, "id 'p/a' was already used")],
)  # fmt: skip
def test_bad_scores_name_their_line_and_leave_the_output_alone(tmp_path, change, cause):
    scores = write_jsonl(tmp_path / "s.jsonl", [SCORES[0], SCORES[1] | change])
    (out := tmp_path / "sets.jsonl").write_text("earlier")
    result = preftts("pairs", scores, "--out", out)
    assert (result.returncode, out.read_text()) == (1, "earlier")
    assert result.stderr.startswith(f"{scores}:2: {cause}")


@pytest.mark.parametrize(("faults", "sets"), [("clipped,faint", 0), ("faint", 1), ("", 1)])
def test_pairs_counts_only_the_named_faults(tmp_path, faults, sets):
    scores = write_jsonl(tmp_path / "s.jsonl", [row | {"broken": "clipped"} for row in SCORES])
    assert f"{sets} sets from 1 prompts" in preftts("pairs", scores, "--faults", faults).stderr


def test_the_input_is_never_overwritten(tmp_path):
    scores = write_jsonl(tmp_path / "s.jsonl", SCORES)
    assert "would overwrite" in preftts("pairs", scores, "--out", scores).stderr
    assert read_jsonl(scores) == SCORES


def test_score_names_what_a_metric_lacks(tmp_path):
    manifest = write_jsonl(tmp_path / "m.jsonl", [{"text": "hi", "audio": "gone.wav"}])
    problems = preftts("score", manifest, "--metrics", "f0_rmse").stderr
    assert f"{manifest}:1: {tmp_path / 'gone.wav'} does not exist" in problems
    assert f"{manifest}:1: f0_rmse needs reference_audio" in problems


def test_check_summarises_and_writes_a_manifest_that_works_from_its_new_place(speech, tmp_path):
    out = tmp_path / "clean.jsonl"
    summary = preftts("check", speech / "librispeech" / "manifest.jsonl", "--out", out).stdout
    assert "rows: 70" in summary
    assert "speakers: 7" in summary
    assert preftts("check", out).stdout == summary


@pytest.mark.parametrize(
    ("modules", "absent"),
    [
        ("preftts.cli, preftts.pipeline.execution.launch", "torch pandas"),
        (
            "preftts.sampling.sampler, preftts.training.preference, preftts.from_scratch.llama",
            "jiwer pyworld snakemake ruamel.yaml",
        ),
    ],
)
def test_light_imports_stay_light(modules, absent):
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not set(absent.split()) & set(loaded.stdout.split())


def test_whisper_on_mandarin_confuses_homophones_more_than_sounds(speech, tmp_path):
    rows = read_jsonl(speech / "aishell" / "manifest.jsonl")[:8]
    rows = [row | {"audio": str(speech / "aishell" / row["audio"])} for row in rows]
    options = ["--metrics", "cer,pinyin_cer", "--asr", "whisper:openai/whisper-tiny"]
    result = preftts("score", write_jsonl(tmp_path / "m.jsonl", rows), *options)
    scored = [json.loads(line) for line in result.stdout.splitlines()]
    cer, pinyin = (sum(row[name] for row in scored) / 8 for name in ("cer", "pinyin_cer"))
    assert 0 < pinyin < cer < 0.4


TRANSCRIBED = [
    {"id": "a", "prompt_id": "p", "text": "你好[Laughter]吗", "transcript": "你好吗"},
    {"id": "b", "prompt_id": "p", "text": "你好[Laughter]吗", "transcript": "尼号[laughter]吗"},
]


def test_transcripts_are_scored_without_audio_or_a_model(tmp_path):
    manifest = write_jsonl(tmp_path / "m.jsonl", [*TRANSCRIBED, {"text": "Hi", "transcript": ""}])
    command = [sys.executable, "-X", "importtime", BIN / "preftts", "score", manifest]
    command += ["--metrics", "cer,nv_cer,pcer"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    scored = [json.loads(line) for line in result.stdout.splitlines()]
    rates = [[row[name] for name in ("cer", "nv_cer", "pcer")] for row in scored]
    assert rates == [[0, 1 / 4, 1], [2 / 3, 2 / 4, 0], [1, 1, None]]
    assert "[laughter]: precision / recall 100 / 50, said 2, heard 1" in result.stderr
    assert " preftts.scoring.manifests" in result.stderr
    assert not any(f" {module}" in result.stderr for module in ("torch", "librosa"))


@pytest.mark.parametrize(("w_nv", "chosen"), [(1, "a"), (5, "b")])
def test_the_weight_decides_between_a_lost_tag_and_lost_words(tmp_path, w_nv, chosen):
    manifest, out = write_jsonl(tmp_path / "m.jsonl", TRANSCRIBED), tmp_path / "scores.jsonl"
    preftts("score", manifest, "--metrics", "nv_cer", "--w-nv", w_nv, "--out", out)
    result = preftts("pairs", out, "--strategy", "single", "--metrics", "nv_cer")
    assert json.loads(result.stdout)["chosen"] == [chosen]


def test_a_tag_outside_the_inventory_is_refused_until_it_is_mapped(tmp_path):
    rows = [{"text": "so [laugh] true", "heard": "so <Laughter> true"}]
    command = ["score", write_jsonl(tmp_path / "m.jsonl", rows), "--metrics", "nv_cer"]
    command += ["--transcript-field", "heard"]
    assert "m.jsonl:1: the tag [laugh] is not in the inventory" in preftts(*command).stderr
    (tmp_path / "tags.yaml").write_text("corpus: {laugh: Laughter}")
    assert json.loads(preftts(*command, "--tags", tmp_path / "tags.yaml").stdout)["nv_cer"] == 0
    (tmp_path / "tags.yaml").write_text("korpus: {laugh: Laughter}")
    assert "korpus: unknown key" in preftts(*command, "--tags", tmp_path / "tags.yaml").stderr


def test_whisper_is_not_asked_to_judge_tags(tmp_path):
    manifest = write_jsonl(tmp_path / "m.jsonl", [{"text": "so [Sigh]", "audio": "a.wav"}])
    assert "does not know [sigh]" in preftts("score", manifest, "--metrics", "pcer").stderr

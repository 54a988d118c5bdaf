import json
import shutil

import numpy as np
import pandas as pd
import pytest
import tiny_models
import torch
from builders import preftts as command
from builders import read_jsonl, save, silence, vowels, write_jsonl
from toy import ROOT

import preftts
from preftts.data.records import Prompt

SCHEDULE = {"steps": 6, "learning_rate": 1e-2, "batch_size": 4}


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "tests" / "outside", tmp_path, dirs_exist_ok=True)
    clips = {"short": vowels("ai"), "long": vowels("aiue"), "silent": silence(0.1)}
    return [
        {"id": name, "prompt_id": "p", "text": "a i", "transcript": "a", "audio": f"{name}.wav"}
        for name, clip in clips.items()
        if save(clip, tmp_path / f"{name}.wav")
    ]


def test_score_and_pairs_give_the_commands_rows(rows, tmp_path):
    manifest, metrics = write_jsonl(tmp_path / "rows.jsonl", rows), "cer,rewards.py:brisk"
    command("score", manifest, "--metrics", metrics, "--out", "scores.jsonl")
    scored = preftts.score(rows, metrics=metrics.split(","))
    assert scored == read_jsonl(tmp_path / "scores.jsonl") == preftts.score(manifest, metrics)
    assert [(row["cer"], row["brisk"]) for row in scored] == [(0.5, 0.4), (0.5, 0.8), (0.5, 60)]
    assert "brisk" not in rows[0]
    printed = command(
        "pairs", "scores.jsonl", "--strategy", "single", "--metrics", "brisk:lower", "--faults", ""
    )
    sets = preftts.pairs(scored, strategy="single", metrics=["rewards.py:brisk"], faults=[])
    assert (
        sets
        == [json.loads(printed.stdout)]
        == [{"prompt_id": "p", "chosen": ["short"], "rejected": ["silent"]}]
    )
    assert sets.summary == printed.stderr.strip()


@pytest.mark.parametrize(("axis", "chosen"), [("MOS:higher", "b"), ("MOS:lower", "a")])
def test_any_field_of_a_data_frame_is_an_axis(axis, chosen):
    frame = pd.DataFrame(
        {
            "id": list("abc"),
            "prompt_id": 7,
            "MOS": np.float32([2, 4, 3]),
            "broken": [np.nan, np.nan, "empty"],
        }
    )
    for given in (frame, frame.to_dict("records")):
        assert preftts.pairs(given, "single", axis) == [
            {"prompt_id": "7", "chosen": [chosen], "rejected": ["c"]}
        ]


def test_a_metric_in_a_notebook_sees_its_row_and_cannot_change_the_audio(rows):
    @preftts.metric(better="higher", worst=-1)
    def weighted(clip):
        return np.float32(clip.row["weight"] * len(clip.transcript))

    @preftts.metric(better="higher", worst=0)
    def vandal(clip):
        clip.samples[:] = 0

    assert preftts.score([rows[0] | {"weight": 3}], [weighted])[0]["weighted"] == 3
    with pytest.raises(
        preftts.InputError, match=r"row 1: .*test_api.py:\d+: ValueError: .*read-only"
    ):
        preftts.score(rows, vandal)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def mine(clip): return 1", "is not a metric: decorate it"),
        ("{}def other(clip): return 1", "has no metric called mine"),
        ("{}def mine(clip): return float('nan')", "row 1: the metric mine gave nan"),
        ("{}def mine(clip): return 'loud'", "row 1: .*could not convert"),
        (
            "{}def mine(clip): return getattr(clip, 'trans' + 'cript')",
            "add it to the metric's `needs`",
        ),
        ("{}def mine(clip): return dict(a=1)", "returns one number, not a mapping"),
        ("{}def cer(clip): return 0", "a metric cannot be called 'cer'"),
        ("def mine(clip)", "own.py: SyntaxError"),
    ],
)
def test_a_faulty_metric_is_explained(rows, tmp_path, source, message):
    decorator = "import preftts\n@preftts.metric(better='lower', worst=9)\n"
    (tmp_path / "own.py").write_text(source.format(decorator))
    with pytest.raises(preftts.InputError, match=message):
        preftts.score(rows, "own.py:mine")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rows: preftts.score([*rows, {"id": "x"}], "cer"), "row 4: text is missing"),
        (lambda rows: preftts.score([], "cer"), "holds no rows"),
        (lambda rows: preftts.score(rows, "cer", pitch="yin"), "pitch must be one of"),
        (lambda rows: preftts.score(rows, "cer", arr="ctc:x"), "unknown option arr"),
        (lambda rows: preftts.pairs(rows), "row 1: cer is missing"),
        (lambda rows: preftts.pairs(rows, gait=0), "gait: unknown key"),
    ],
)
def test_bad_arguments_are_named(rows, call, message):
    with pytest.raises(preftts.InputError, match=message):
        call(rows)


def test_compare_takes_each_systems_rows_and_writes_nothing_unless_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = ["one two", "red fox", "old man"]
    systems = {
        name: preftts.score([{"text": text, "transcript": text[:kept]} for text in texts], "wer")
        for name, kept in (("old", 3), ("new", 7))
    }
    compared = preftts.compare(systems, metrics=["wer"])
    assert [compared.table[name]["wer"]["mean"] for name in systems] == [0.5, 0]
    assert "| new " in str(compared)
    assert not list(tmp_path.iterdir())


@pytest.fixture
def model(rows, tmp_path):
    from preftts.from_scratch.llama import LlamaSpeechLM
    from preftts.from_scratch.shapes import LlamaShape

    torch.manual_seed(0)
    vectors = torch.eye(16).expand(2, -1, -1)
    LlamaSpeechLM.untrained(LlamaShape(1, 16, 2, 16), [], 16, vectors).save(tmp_path / "start")
    return preftts.load_model("llama:start", "tones.py:Tones", device="cpu")


def margin(model, candidates, found):
    codes = {row["id"]: row["codes"] for row in candidates}
    sides = [codes[found[side][0]] for side in ("chosen", "rejected")]
    chosen, rejected = model.lm.token_logprobs([Prompt("p", "a i")] * 2, sides).sum(1).tolist()
    return chosen - rejected


@pytest.mark.parametrize("lora", [None, {"rank": 2}])
def test_the_loop_moves_a_model_towards_its_sets_and_saves_it(model, lora):
    prompts = [{"id": "p", "text": "a i", "audio": "long.wav", "transcript": "stale", "cer": 0}]
    candidates = preftts.sample(model, prompts, "audio", candidates=6, max_tokens=200)
    assert {np.shape(row["codes"])[1] for row in candidates if row["codes"]} == {2}
    assert candidates[0]["reference_audio"].endswith("long.wav")
    assert not {"transcript", "cer"} & set(candidates[0])
    scored = preftts.score(candidates, "rewards.py:brisk")
    sets = preftts.pairs(scored, "single", "brisk", faults=[])
    before = margin(model, candidates, sets[0])
    history = preftts.train(
        model, scored, sets, schedule=SCHEDULE, loss={"ce_weight": 0}, lora=lora
    )
    assert history[0]["dpo"] == pytest.approx(np.log(2), abs=1e-4)
    assert (after := margin(model, candidates, sets[0])) > before + 0.01
    assert all(parameter.requires_grad for parameter in model.lm.module.parameters())
    model.save("trained")
    loaded = preftts.load_model("llama:trained", "tones.py:Tones")
    assert margin(loaded, candidates, sets[0]) == pytest.approx(after, abs=1e-4)
    preftts.sample(model, prompts, "audio", candidates=6, max_tokens=200)
    assert preftts.score(candidates, "brisk") == scored  # their audio is as it was
    with pytest.raises(preftts.InputError, match="exists already"):
        model.save("trained")


@pytest.mark.parametrize("objective", ["ipo", "simpo", "kto", "rpo"])
def test_every_objective_moves_a_model_towards_its_sets(model, objective):
    candidates = preftts.sample(model, [{"id": "p", "text": "a i"}], "audio", candidates=6)
    scored = preftts.score(candidates, "rewards.py:brisk")
    sets = preftts.pairs(scored, "single", "brisk", faults=[], keep_rewards=True)
    before = margin(model, candidates, sets[0])
    preftts.train(model, scored, sets, schedule=SCHEDULE, loss={"objective": objective})
    assert margin(model, candidates, sets[0]) > before + 0.01


def test_online_training_follows_a_metric_in_a_notebook(model):
    @preftts.metric(better="higher", worst=0, batch=5)
    def pitch(clips):
        return [np.mean(np.diff(np.sign(clip.samples)) != 0) for clip in clips]

    history = preftts.train_online(
        model,
        [{"text": "a i"}, {"text": "i a"}],
        {pitch: 1},
        candidates={"max_tokens": 100},
        faults=[],
        schedule=SCHEDULE | {"steps": 20, "learning_rate": 3e-2},
    )
    first, last = (np.mean([row["pitch"] for row in rows]) for rows in (history[:3], history[-3:]))
    assert last > 1.1 * first


def test_a_metric_takes_batches_without_the_silent_clips(rows):
    sizes = []

    @preftts.metric(better="lower", worst=9, batch=3)
    def seconds(clips):
        sizes.append(len(clips))
        return torch.tensor([len(clip.samples) / clip.rate for clip in clips])

    @preftts.metric(better="lower", worst=9, batch=3)
    def lossy(clips):
        return [0]

    scored = preftts.score([*rows, rows[0] | {"id": "again"}], ["cer", seconds])
    assert [row["seconds"] for row in scored] == pytest.approx([0.4, 0.8, 9, 0.4])
    assert sizes == [2, 1]
    with pytest.raises(preftts.InputError, match=r"row 1 and 2 more .* gave 1 values for 2 clips"):
        preftts.score(rows, lossy)


def test_a_released_model_samples_with_a_voice_and_keeps_its_weights_in_float32(rows, tmp_path):
    lm, codec = (
        tiny_models.causal_lm(tmp_path / "lm"),
        tiny_models.neural_codec(tmp_path / "codec"),
    )
    model = preftts.load_model(f"llasa:{lm}", f"xcodec2:{codec}", precision="bfloat16")
    plain = {"id": "p", "text": "hi"}
    voiced = plain | {"prompt_audio": tmp_path / "long.wav", "prompt_text": "a i u e"}
    one, other = (
        preftts.sample(model, [row], "audio", max_tokens=8, temperature=0)
        for row in (plain, voiced)
    )
    assert one[0]["codes"] != other[0]["codes"]
    assert {parameter.dtype for parameter in model.lm.module.parameters()} == {torch.float32}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"codes": None}, "row 2: codes must hold whole numbers"),
        ({"codes": [[0.5, 1]]}, "row 2: codes must hold whole numbers"),
        ({"codes": [[16, 1]]}, "row 2: codes must be from 0 to 15"),
        ({"id": "c"}, "no row has the prompt_id 'p' and the id 'b'"),
        ({"text": "other"}, "row 2: this prompt has another text"),
    ],
)
def test_train_names_a_row_that_it_cannot_use(model, change, message):
    first = {"id": "a", "prompt_id": "p", "text": "a", "codes": [[1, 2]]}
    sets = [{"prompt_id": "p", "chosen": ["a"], "rejected": ["b"]}]
    with pytest.raises(preftts.InputError, match=message):
        preftts.train(model, [first, first | {"id": "b"} | change], sets, schedule=SCHEDULE)


def test_the_command_and_the_package_give_one_version():
    assert command("--version").stdout == f"preftts {preftts.__version__}\n"

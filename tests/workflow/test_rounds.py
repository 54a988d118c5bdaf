"""Rounds, sweeps, the report and the choice of a checkpoint, with texts that have no recording."""

import json
import shutil
import struct

import pandas as pd
import pytest
import torch
from builders import read_jsonl, write_jsonl
from safetensors.torch import load_file
from tensorboardX.proto.event_pb2 import Event
from toy import Experiment, make_plan

from preftts.pipeline.outputs.reporting import built_lineup


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    experiment = Experiment.create(tmp_path_factory.mktemp("rounds"))
    manifest = experiment.folder / "data" / "manifest.jsonl"
    texts = [
        {"id": f"../$({n})", "text": " ".join(letters), "speaker": "low", "split": split}
        for split, words in {"preference": "aae oou", "dev": "aeio eiou ioua ouae uaei"}.items()
        for n, letters in enumerate(words.split(), len(split))
    ]
    write_jsonl(manifest, read_jsonl(manifest) + texts)
    arms = {
        "mpo": {"lora": {"rank": 2}},
        "again": {"start": "mpo", "lora": {"rank": 2}},
        "fewer": {"candidates": 2, "pairs": {"strategy": "combined"}},
        "ruined": {"schedule": {"learning_rate": 1.0}, "loss": {"ce_weight": 0}},
        "gentle": {"schedule": {"learning_rate": 1e-9}, "checkpoints": [2]},
    }
    table = {"arms": ["sft", "mpo", "again", "fewer"], "metrics": ["cer", "f0_rmse"]}
    table["sweeps"] = {"round": {"mpo": 1, "again": 2}, "K": {"fewer": 2, "mpo": 4}}
    others = {"arms": ["sft", "ruined", "gentle"], "metrics": ["cer"], "split": "dev"}
    experiment.set("arms", arms)
    experiment.set("tables", {"rounds": table, "others": others, "unbuilt": dict(table)})
    experiment.run("snakemake --cores 2 rounds others report")
    return experiment


@pytest.fixture
def runs(finished, monkeypatch):
    monkeypatch.chdir(finished.folder)
    graph = make_plan().experiment.graph("main")
    return {name: graph.train(name) for name in graph.study.arms}


def folder(experiment, node):
    return experiment.folder / "results" / "store" / node.id


def test_a_round_samples_from_the_last_and_takes_it_as_reference(finished, runs):
    (pool,), (reference,) = (runs["again"].inputs[role] for role in ("codes", "reference"))
    assert pool.inputs["model"] == reference.inputs["model"] == [runs["mpo"]]
    assert pool.params["seed"] != runs["mpo"].inputs["codes"][0].params["seed"]
    history = pd.read_csv(folder(finished, runs["again"]) / "history.csv")
    assert history["margin"][0] == pytest.approx(0, abs=1e-4)


def test_a_second_adapter_stands_on_the_first_merged(finished, runs):
    first, second = (folder(finished, runs[arm]) / "step_4" for arm in ("mpo", "again"))
    for name in ("model.safetensors", "adapter/adapter_model.safetensors"):
        assert (first / name).read_bytes() != (second / name).read_bytes()


def test_each_round_takes_the_next_shards(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished.folder, tmp_path / "copy"))
    Experiment(tmp_path / "copy").set("data.shard_size", 2)
    Experiment(tmp_path / "copy").set("arm_defaults.shards", 1)
    graph = make_plan().experiment.graph("main")
    assert [graph.prompts_of(arm) for arm in ("mpo", "again")] == [
        [s] for s in graph.preference[:2]
    ]


def test_a_smaller_k_uses_the_same_pool_and_texts_alone_get_sets(finished, runs):
    assert runs["fewer"].inputs["codes"][0].id == runs["mpo"].inputs["codes"][0].id
    sets = folder(finished, runs["fewer"].inputs["sets"][0])
    members = [
        n for row in read_jsonl(sets / "sets.jsonl") for n in row["chosen"] + row["rejected"]
    ]
    assert {name[-2:] for name in members} == {"#0", "#1"}
    assert any(name.startswith("../") for name in members)
    assert json.loads((sets / "counts.json").read_text())["unmeasured"]["f0_rmse"] == 2


def test_tensorboard_gets_every_step(finished, runs):
    (file,) = finished.folder.glob("results/logs/tensorboard/train.mpo.*/events.out.tfevents.*")
    content, losses = file.read_bytes(), {}
    while content:  # a length and its checksum, then the event and its checksum
        (size,) = struct.unpack("<Q", content[:8])
        event, content = Event.FromString(content[12 : 12 + size]), content[16 + size :]
        losses.update((event.step, v.simple_value) for v in event.summary.value if v.tag == "loss")
    history = pd.read_csv(folder(finished, runs["mpo"]) / "history.csv", index_col="step")
    assert losses == pytest.approx(history["loss"].to_dict(), rel=1e-5)


def test_the_report_shows_the_built_tables_and_builds_no_other(finished, runs, browser):
    assert not folder(finished, make_plan().experiment.tables["unbuilt"]).exists()
    page = browser.new_page(offline=True)
    page.goto((finished.folder / "results" / "report" / "index.html").as_uri())
    assert page.locator("nav a").all_inner_texts() == ["rounds", "others"]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 8
    assert page.locator(".example").first.locator("audio").count() == 5
    page.evaluate("document.querySelector('audio').play()")
    page.wait_for_function("document.querySelector('audio').currentTime > 0")


def test_listeners_get_a_tables_audio_after_it_was_pruned(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(finished.folder)
    before = built_lineup("rounds")[0][0].clips["mpo"]().to_flac()
    monkeypatch.chdir(shutil.copytree(finished.folder, tmp_path / "copy"))
    Experiment(tmp_path / "copy").run("preftts prune --audio --delete")
    items, systems = built_lineup("rounds")
    assert (len(items), systems) == (4, ["sft", "mpo", "again", "fewer"])
    assert items[0].clips["mpo"]().to_flac() == before


def test_export_chooses_on_dev_prompts_and_refuses_a_collapsed_run(finished, runs, tmp_path):
    experiment = Experiment(shutil.copytree(finished.folder, tmp_path / "copy"))
    assert "Every checkpoint makes more" in experiment.run("preftts export ruined a", fails=True)
    assert not (experiment.folder / "a").exists()
    assert "`step_2` is chosen" in experiment.run("preftts export gentle b")
    saved = folder(finished, runs["gentle"]) / "step_2" / "model.safetensors"
    exported = load_file(experiment.folder / "b" / "model.safetensors")
    torch.testing.assert_close(exported, load_file(saved), rtol=0, atol=0)

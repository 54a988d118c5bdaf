"""The workflow on a tiny CosyVoice2 folder, with the stand-in for upstream's package."""

import json
import shutil

import pytest
import tiny_models
import tiny_scorers
import torch
from toy import Experiment

from preftts.pipeline.outputs.trained_arm import TrainedArm


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    experiment = Experiment.create(folder := tmp_path_factory.mktemp("cosyvoice"))
    experiment.use("toy_cosyvoice_params.yaml").set("compute.worker", tiny_models.STAND_IN)
    tiny_models.cosyvoice(folder / "cosyvoice")
    tiny_scorers.build("nv_asr", folder / "nv_asr")
    experiment.run("snakemake --cores 2 nv_table3 preflight")
    return experiment


def test_nv_table3(finished):
    table = json.loads(finished.table("nv_table3"))
    assert list(table) == ["base", "sft", "wnv_1", "wnv_5", "wnv_10"]
    assert table["wnv_1"]["nv_cer"] != table["base"]["nv_cer"]
    assert "of upstream's" in (finished.folder / "results" / "preflight.md").read_text()


def test_an_export_has_the_trained_bias_and_the_new_tag(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(finished.folder)
    for arm in ("base", "wnv_1"):
        TrainedArm.find(arm, None).export(tmp_path / arm)
    released, base, arm = (
        torch.load(folder / "llm.pt")
        for folder in (finished.folder / "cosyvoice", tmp_path / "base", tmp_path / "wnv_1")
    )
    assert list(map(set, (base, arm))) == [set(released)] * 2
    # The base used LoRA, which leaves the head alone; the arm trained everything.
    assert base["llm_decoder.bias"].equal(released["llm_decoder.bias"])
    assert not arm["llm_decoder.bias"].equal(released["llm_decoder.bias"])
    table = "llm.model.model.embed_tokens.weight"
    assert not torch.allclose(base[table][-1], released[table][:-1].mean(0), atol=1e-4)
    assert "[shh]" in (tmp_path / "wnv_1/CosyVoice-BlankEN/tokenizer_config.json").read_text()


def test_the_preflight_catches_a_tag_that_the_model_lacks(finished, tmp_path):
    experiment = Experiment(shutil.copytree(finished.folder, tmp_path / "copy"))
    experiment.set("base", None)
    experiment.set("tables.nv_table3.arms", ["sft", "wnv_1"])
    output = experiment.run("snakemake --cores 2 nv_table3", fails=True)
    assert "tagged.jsonl:16: the model has no token [shh]" in output
    assert "[cough]" not in output

"""The workflow and its commands on a tiny model of Llasa's format."""

import json
import shutil

import pandas as pd
import pytest
import soundfile
import tiny_models
import tiny_scorers
import torch
from builders import preftts
from toy import Experiment
from transformers import AutoModelForCausalLM, AutoTokenizer

from preftts.common.errors import InputError
from preftts.pipeline.outputs.trained_arm import TrainedArm
from preftts.pipeline.store import formats


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    experiment = Experiment.create(folder := tmp_path_factory.mktemp("llasa")).use(
        "toy_llasa_params.yaml"
    )
    tiny_models.causal_lm(folder / "llasa")
    tiny_models.neural_codec(folder / "xcodec2")
    for kind in ("paraformer", "xvector"):
        tiny_scorers.build(kind, folder / kind)
    experiment.run("snakemake --cores 2 table2 pilot preflight")
    return experiment


def test_table2(finished):
    table = json.loads(finished.table())
    assert list(table) == ["sft", "combined", "mpo"]
    assert table["combined"]["sim"] != table["sft"]["sim"] != table["mpo"]["sim"]
    for run in finished.artifacts("train"):
        assert pd.read_csv(run / "history.csv")["margin"][0] == pytest.approx(0, abs=0.1)


def test_each_prompt_has_the_voice_of_its_speakers_other_clip(finished):
    prompts = formats.read_prompts(finished.artifacts("condition"))
    assert (prompts["16"].voice.text, prompts["20"].voice.text) == (
        prompts["14"].text,
        prompts["22"].text,
    )
    assert len(prompts["16"].voice.codes) == pytest.approx(50, abs=1)


def test_the_pilot_and_the_preflight_report(finished):
    results = finished.folder / "results"
    assert "chance being 4.16" in (results / "preflight.md").read_text()
    (pilot,) = finished.artifacts("pilot")
    forecast = json.loads((pilot / "forecast.json").read_text())
    # This pilot is the whole preference split, so it must foresee the full run's sets exactly.
    counts = [
        json.loads((f / "counts.json").read_text())["sets"] for f in finished.artifacts("sets")
    ]
    assert sorted(6 * share for share in forecast["sets"].values()) == pytest.approx(sorted(counts))
    costs = forecast["costs"]
    assert list(costs)[:2] == ["candidates of 6 prompts", "12 evaluated prompts"]
    assert 0 < costs["training mpo"][1] < costs["training combined"][1] / 10
    assert "| start " in (results / "pilot.md").read_text()


def test_an_export_holds_the_merged_adapter_and_loads_in_plain_transformers(finished, tmp_path):
    result = preftts("export", "mpo", tmp_path / "out", "--experiment", finished.folder)
    assert "the dev split has no rows to choose on" in result.stderr
    options = ["--checkpoint", 3, "--experiment", finished.folder]
    result = preftts("export", "mpo", tmp_path / "out", *options)
    assert result.returncode == 0, result.stderr
    exported, report = AutoModelForCausalLM.from_pretrained(
        tmp_path / "out", output_loading_info=True
    )
    assert not any(report.values())
    (adapter,) = finished.folder.glob("results/store/train/*/step_3/adapter")
    released = AutoModelForCausalLM.from_pretrained(finished.folder / "llasa")
    ids = torch.tensor([AutoTokenizer.from_pretrained(tmp_path / "out").encode("a<|s_1|><|s_2|>")])
    before = released(ids).logits
    from peft import PeftModel

    PeftModel.from_pretrained(released.model, adapter)
    torch.testing.assert_close(exported(ids).logits, released(ids).logits, atol=1e-3, rtol=0)
    assert not torch.allclose(exported(ids).logits, before, atol=0.1)
    assert "exists already" in preftts("export", "mpo", tmp_path / "out").stderr


def test_synthesize(finished, tmp_path):
    voice = ["--prompt-audio", finished.folder / "data" / "0.wav", "--prompt-text", "a e i o u"]
    options = ["--out", tmp_path / "a.wav", "--experiment", finished.folder]
    result = preftts("synthesize", "combined", "o u a", *voice, *options)
    assert result.returncode == 0, result.stderr
    audio, rate = soundfile.read(tmp_path / "a.wav")
    assert (rate, len(audio) % 320, audio.any()) == (16_000, 0, True)


def test_an_arm_that_is_not_built_is_not_exported(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished.folder, tmp_path / "copy"))
    Experiment(tmp_path / "copy").set("arms.combined.loss.beta", 0.7)
    with pytest.raises(InputError, match="combined is not built"):
        TrainedArm.find("combined", None).export(tmp_path / "out")
    with pytest.raises(InputError, match=r"choose from main\.sft"):
        TrainedArm.find("mop", None)
    assert not (tmp_path / "out").exists()


def test_the_preflight_names_every_fault_before_anything_is_sampled(finished, tmp_path):
    experiment = Experiment(shutil.copytree(finished.folder, tmp_path / "copy"))
    experiment.set("scoring.speaker", "wavlm_large:xvector")
    experiment.set("model.options", {"end_token": "<|end|>"})
    before = experiment.artifacts("sample")
    output = experiment.run("snakemake --cores 2 table2", fails=True)
    assert "xvector holds no wavlm_large_finetune.pth" in output
    assert "has no token <|end|>" in output
    assert experiment.artifacts("sample") == before

"""The worked example in `examples/plugin`, found as an installed package would be."""

import json
import tomllib

import numpy as np
import pytest
import tiny_models
from builders import RATE, preftts, save, vowels, write_jsonl
from toy import ROOT, Experiment, make_plan

from preftts import score
from preftts.common import registry as plugins
from preftts.data.audio import Waveform
from preftts.data.records import Prompt
from preftts.models.registry import MODELS
from preftts.pipeline.stage import ancestry
from preftts.sampling.settings import SAMPLERS
from preftts.training.settings import OBJECTIVES

EXAMPLE = ROOT / "examples" / "plugin"


@pytest.fixture
def installed(tmp_path, monkeypatch):
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    (info := tmp_path / "site" / "my_preftts_plugin.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    groups = project["entry-points"].items()
    lines = [f"[{group}]\n{name} = {to}\n" for group, found in groups for name, to in found.items()]
    (info / "entry_points.txt").write_text("".join(lines))
    monkeypatch.setenv("PYTHONPATH", f"{info.parent}:{EXAMPLE}")
    for folder in (info.parent, EXAMPLE):
        monkeypatch.syspath_prepend(folder)
    plugins._installed.cache_clear()
    yield info
    plugins._installed.cache_clear()


def test_its_scorer_and_strategy_work_in_the_commands(installed, tmp_path):
    rows = []
    vowel = vowels("a", seconds_each=0.5).samples * np.hanning(RATE // 2)
    for name, clipped in {"clean": 0, "some": 20, "most": 500}.items():
        clip = Waveform(np.where(np.arange(len(vowel)) % 1000 < clipped, 0.999, vowel), RATE)
        audio = save(clip, tmp_path / f"{name}.wav").name
        rows.append({"id": name, "prompt_id": "p", "text": "a", "transcript": "a", "audio": audio})
    manifest, out = write_jsonl(tmp_path / "m.jsonl", rows), tmp_path / "scores.jsonl"
    assert (
        "headroom: mean 3.0000"
        in preftts("score", manifest, "--metrics", "nv_cer,headroom", "--out", out).stderr
    )
    options = ["--strategy", "best_against_rest", "--metrics", "composite", "--quality", "headroom"]
    found = json.loads(preftts("pairs", out, *options).stdout)
    assert (found["chosen"], found["rejected"]) == (["clean"], ["most", "some"])


def test_its_model_loads(installed, tmp_path):
    model = MODELS.create(f"house:{tiny_models.causal_lm(tmp_path / 'lm')}", {}, "cpu")
    assert model.tokenizer.decode(model.prompt_ids(Prompt("p", "hi"))[1:]) == "Say: hi\n"


def test_its_version_enters_the_ids_of_what_it_makes(installed, tmp_path, monkeypatch):
    monkeypatch.chdir((experiment := Experiment.create(tmp_path)).folder)
    experiment.set("arms.mpo.pairs.strategy", "best_against_rest")
    experiment.set("tables.table1.metrics", ["headroom"])
    before = make_plan().nodes
    (installed / "METADATA").write_text("Name: my-preftts-plugin\nVersion: 2.0\n")
    plugins._installed.cache_clear()
    changed = {
        (node.stage, node.label) for name, node in make_plan().nodes.items() if name not in before
    }
    assert {("predict_mos", "sft.test0"), ("sets", "mpo")} < changed
    assert not {("sets", "combined"), ("sample", "pool.preference0")} & changed


def test_a_packages_metric_objective_and_sampler_are_found_and_enter_ids(
    installed, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(ROOT / "tests" / "outside")
    with (installed / "entry_points.txt").open("a") as file:
        file.write("[preftts.metrics]\nbrisk = rewards:brisk\n")
        file.write("[preftts.objectives]\nhinge = hinge:hinge\n")
        file.write("[preftts.samplers]\nmine = preftts.sampling.sampler:sample\n")
    monkeypatch.chdir((experiment := Experiment.create(tmp_path)).folder)
    experiment.set("arms.mpo", {"pairs": {"metrics": ["brisk"]}, "loss": {"objective": "hinge"}})
    experiment.set("model.sampler", "mine")
    run = make_plan().experiment.graph("main").train("mpo")
    nodes = {node.stage: node for node in ancestry([run]).values()}
    assert run.recipe["params"]["loss"]["objective"] == "hinge==1.0"
    assert nodes["custom_metric"].recipe["params"]["metric"] == "brisk==1.0"
    assert nodes["sample"].recipe["params"]["sampler"] == "mine==1.0"
    assert OBJECTIVES.get(run.objective.loadable).__name__ == "hinge"
    assert SAMPLERS.get(nodes["sample"].sampler.loadable).__name__ == "sample"
    assert score([{"text": "a", "audio": "data/0.wav"}], "brisk")[0]["brisk"] == 1

"""`smoke_recipes.jsonl` holds what commit 2ce268a stored for the preset `smoke`, up to the scores.

Never record it again: it is the proof that such a store keeps its ids.
"""

import json
import shutil

import pytest
from builders import read_jsonl
from ruamel.yaml import YAML
from toy import CHEAP, ROOT, make_plan

from preftts.pipeline.stage import ancestry
from preftts.pipeline.store.artifacts import RESULTS, Store, contents, recipe_id
from preftts.pipeline.store.lineage import Lineage, inputs_of
from preftts.project.scaffold import create_experiment

FIXTURES = ROOT / "tests" / "fixtures"
RECIPES = read_jsonl(FIXTURES / "smoke_recipes.jsonl")


@pytest.fixture(autouse=True)
def _smoke(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    create_experiment(tmp_path, "smoke", None, None, git=False, dvc=False)
    params = YAML().load(path := tmp_path / "params.yaml")
    del params["tables"]["objectives"]  # the release that stored the recipes had none
    YAML().dump(params, path)
    RESULTS.mkdir()
    shutil.copy(FIXTURES / "smoke_models.lock", RESULTS / "models.lock")


def store(recipes):
    for recipe in recipes:
        (folder := Store(RESULTS).folder(recipe_id(recipe))).mkdir(parents=True)
        read = dict.fromkeys(inputs_of(recipe), contents({"files": {}}))
        record = {"format": 1, "files": {}, "input_contents": read, "linked_from": None}
        (folder / "done.json").write_text(json.dumps(recipe | record))


def test_no_expensive_artifact_is_made_again_though_its_stage_has_a_new_name():
    store(RECIPES)
    plan = make_plan()
    assert {"finetune", "assess", "trial"} < {name.partition("/")[0] for name in plan.finished}
    for node in plan.nodes.values():
        if CHEAP.isdisjoint(earlier.stage for earlier in ancestry([node]).values()):
            assert node.id in plan.finished, node.job_name


def test_a_new_store_has_the_new_names_alone():
    stages = {name.partition("/")[0] for name in make_plan().nodes}
    assert {"sft", "predict_mos", "preflight", "pilot"} < stages
    assert not {"finetune", "assess", "trial", "forecast"} & stages


def test_a_checkpoint_under_a_former_name_is_still_one():
    store(RECIPES)
    assert any(name.startswith("finetune/") for name in Lineage(Store(RESULTS)).checkpoints())


def test_transcripts_that_0_1_0_stored_without_a_revision_keep_their_ids():
    judged = [r for r in RECIPES if r["stage"] == "transcribe" and "@" in r["params"]["scorer"]]
    unpinned = [r | {"params": {"scorer": r["params"]["scorer"].partition("@")[0]}} for r in judged]
    store([r for r in RECIPES if r not in judged] + unpinned)
    assert set(map(recipe_id, unpinned)) < set(make_plan().finished)

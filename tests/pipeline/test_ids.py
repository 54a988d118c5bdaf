"""Everything that changes an artifact's bytes is in its id, and nothing else is."""

import json

import pytest
from builders import read_jsonl, write_jsonl
from toy import Experiment, make_plan

from preftts.common.errors import InputError
from preftts.pipeline.execution.plan import make_plan as plan_for
from preftts.pipeline.graph import experiment as planning
from preftts.pipeline.stage import ancestry
from preftts.pipeline.store.artifacts import contents, describe_files
from preftts.pipeline.store.lineage import Lineage


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Experiment.create(tmp_path)


def graph():
    return planning.Experiment.here().graph("main")


def test_a_rounds_pool_ignores_its_siblings_and_is_shared_by_equals(experiment):
    experiment.set("arms.second", {"start": "mpo", "candidates": 2})
    alone = graph().train("second")
    experiment.set("arms.wider", {"start": "mpo"})
    experiment.set("arms.equal", {"start": "mpo", "candidates": 2, "loss": {"beta": 0.5}})
    assert graph().train("second").id == alone.id
    assert graph().train("equal").inputs["codes"][0].id == alone.inputs["codes"][0].id


def test_rounds_take_the_next_shards_whatever_each_ones_count(experiment):
    manifest = experiment.folder / "data" / "manifest.jsonl"
    rows = read_jsonl(manifest)
    write_jsonl(manifest, rows + [rows[14] | {"id": f"n{n}", "text": f"a {n}"} for n in range(90)])
    experiment.set("arms.mpo.shards", 3)
    experiment.set("arms.second", {"start": "mpo", "shards": 1})
    experiment.set("arms.third", {"start": "second", "shards": 2})
    taken = [shard.label for arm in ("mpo", "second", "third") for shard in graph().prompts_of(arm)]
    assert taken == [f"preference{number}" for number in range(6)]


def test_a_table_names_no_absolute_path(experiment):
    (folder := experiment.folder / "asr").mkdir()
    (folder / "model.safetensors").write_text("weights")
    experiment.set("scoring.judge", f"ctc:{folder}")
    recipes = json.dumps([node.recipe for node in make_plan().nodes.values()])
    assert "ctc:asr" in recipes
    assert str(folder) not in recipes


def pool_under(experiment, options, linked_from=None):
    """Pretend that fine-tuning gave the same weights whatever the options, and sample from them."""
    experiment.set("model.options", options)
    found = planning.Experiment.here()
    (pool,), store = found.graph("main").train("mpo").inputs["codes"], found.store
    for node in ancestry([pool]).values():
        if not store.record(node.id):
            (built := store.work / "built").mkdir(parents=True)
            (built / "file").write_text(node.id if node.stage == "released" else node.stage)
            read = {parent.id: contents(store.record(parent.id)) for parent in node.parents}
            record = {"files": describe_files(built), "input_contents": read, "content_key": "old"}
            record["linked_from"] = linked_from if node is pool else None
            store.commit(node.id, built, node.recipe | record)
    record = store.record(pool.id)
    return pool, Lineage(store).content_key(record, record["input_contents"])


def test_model_options_reach_candidates_through_a_fine_tuned_checkpoint(experiment):
    for name in ("llasa", "xcodec2", "paraformer", "xvector"):
        (experiment.folder / name).mkdir()
    experiment.use("toy_llasa_params.yaml")
    experiment.set("model.sft", {"schedule": {"steps": 1, "learning_rate": 0.1, "batch_size": 1}})
    (first, first_key), (second, key) = (pool_under(experiment, {"min_tokens": n}) for n in (0, 9))
    assert first.id != second.id
    assert first_key != key
    mislinked, _ = pool_under(experiment, {"min_tokens": 20}, linked_from=first.id)
    with pytest.raises(InputError, match=f"{mislinked.id} was made with other model.options"):
        plan_for(planning.Experiment.here(), [mislinked])

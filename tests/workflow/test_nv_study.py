"""A study of non-verbal tags on the toy experiment."""

import json
import shutil

import pandas as pd
import pytest
import stage_outputs
from builders import read_jsonl, write_jsonl
from toy import Experiment, make_plan

from preftts.common.errors import InputError
from preftts.pipeline.store import formats


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    experiment = Experiment.create(tmp_path_factory.mktemp("nv")).add_nv_study()
    experiment.run("snakemake --cores 2 all")
    return experiment


@pytest.fixture
def experiment(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished.folder, tmp_path / "copy"))
    return Experiment(tmp_path / "copy")


def test_no_output_changes_without_a_new_version(finished):
    stage_outputs.check("nv", finished)


def test_a_new_weight_runs_its_own_pairs_training_and_evaluation_alone(experiment):
    experiment.set("studies.nv.tables.single.arms", ["base", "sft", "wnv_1", "wnv_5", "mixed"])
    evaluation = ("decode", "find_faults", "profile", "sample", "score", "transcribe", "transcribe")
    expected = [*(f"{stage} wnv_5.test0" for stage in evaluation), "sets wnv_5", "train wnv_5"]
    assert experiment.jobs() == sorted([*expected, "table single"])


def test_the_judge_of_words_hears_only_the_shards_whose_words_count(experiment):
    experiment.set("studies.nv.data.shard_size", 2)
    experiment.set("studies.nv.tables.epochs.metrics", ["pcer", "cer"])
    experiment.set("studies.nv.tables.epochs.shards", {"cer": 1})
    plan = make_plan()
    first, *rest = plan.experiment.tables["epochs"].inputs["scores:base"]
    assert rest
    assert all("tagged" not in scores.inputs for scores in rest)
    models = [
        n.inputs[role][0].inputs["model"][0].label
        for n, role in [(first, "transcripts"), (first, "tagged"), (rest[0], "transcripts")]
    ]
    assert models == ["trained", "trained_judge", "trained_judge"]


def test_the_epochs_come_from_one_run_whose_first_stands_for_the_arm(finished):
    epochs, single = (json.loads(finished.table(name)) for name in ("epochs", "single"))
    assert list(epochs) == ["base", "wnv_1_epoch_1", "wnv_1_epoch_2"]
    assert epochs["wnv_1_epoch_1"]["pcer"] == single["wnv_1"]["pcer"]
    assert len(finished.artifacts("train")) == 2
    (run,) = (folder for folder in finished.artifacts("train") if (folder / "epoch_2").exists())
    sets = json.loads((run / "done.json").read_text())["inputs"]["sets"][0]
    pairs = read_jsonl(finished.folder / "results" / "store" / sets / "sets.jsonl")
    assert len(pd.read_csv(run / "history.csv")) == len(pairs)  # twice over, two at a time


def test_every_side_of_a_pair_starts_level_with_its_reference(finished):
    sets = [row for f in finished.artifacts("sets") for row in read_jsonl(f / "sets.jsonl")]
    assert any(row["chosen"][0].endswith("#recording") for row in sets)
    assert any(row["rejected"][0].endswith("#untagged") for row in sets)
    for run in finished.artifacts("train"):
        assert pd.read_csv(run / "history.csv")["margin"][0] == pytest.approx(0, abs=1e-4)


def test_the_model_gets_its_own_spellings(finished):
    texts = {row["text"][9:] for row in formats.read_rows(finished.artifacts("respell"), "prompts")}
    assert texts == {"", " [shh]", " [throat]", " [shh] [shh]", " [throat] [shh]"}


def test_the_test_sets_are_told_apart_by_their_tags(finished):
    for name, said in (
        ("single", {"[cough]": 1, "[shh]": 1}),
        ("multi", {"[cough]": 1, "[shh]": 3}),
    ):
        counts = pd.read_csv(finished.folder / "results" / "tables" / f"{name}.tags.csv")
        assert dict(counts[counts["arm"] == "base"][["tag", "said"]].to_numpy()) == said
    assert "composite uses `dnsmos`" in (finished.folder / "results/tables/single.md").read_text()


@pytest.mark.parametrize(
    ("tag", "settings", "message"),
    [
        ("[Giggle]", {}, r"tagged.jsonl:24: the tag \[giggle\] is not in the inventory"),
        ("[Sigh]", {}, r"tagged.jsonl:24: the model does not know \[sigh\]"),
        ("[Sigh]", {}, r"tagged.jsonl:24: the recogniser `trained_judge` does not know \[sigh\]"),
        ("", {"scoring.reward": "whisper:data"}, r"`whisper:data` does not know \[cough\]"),
        ("", {"base": None, "tables": {}}, r"the model does not know \[shh\]"),
    ],
)
def test_an_unknown_tag_is_refused_while_planning(experiment, tag, settings, message):
    *rows, last = read_jsonl(manifest := experiment.folder / "data" / "tagged.jsonl")
    write_jsonl(manifest, [*rows, last | {"text": last["text"] + tag}])
    for key, value in settings.items():
        experiment.set(f"studies.nv.{key}", value)
    with pytest.raises(InputError, match=message):
        make_plan()


def test_a_study_may_not_test_on_what_the_model_was_trained_on(experiment):
    first, *rows = read_jsonl(manifest := experiment.folder / "data" / "tagged.jsonl")
    write_jsonl(manifest, [first | {"split": "test"}, *rows])
    with pytest.raises(InputError, match=r"tagged.jsonl:1: .* trained on at data/manifest.jsonl:1"):
        make_plan()

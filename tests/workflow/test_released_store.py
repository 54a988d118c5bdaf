"""An experiment that an earlier release built and shared loses no checkpoint to today's code."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file
from toy import CHEAP, Experiment, make_plan
from typer.testing import CliRunner

from preftts.cli import app
from preftts.common.errors import InputError
from preftts.pipeline.execution.targets import Targets
from preftts.pipeline.outputs.trained_arm import TrainedArm
from preftts.pipeline.stages import STAGES

ARMS = ("mpo", "combined", "again")


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Experiment.released(tmp_path)


@pytest.fixture
def runs(experiment):
    """Each arm's folder in the mirror, told apart by what the records say."""
    shared, found = experiment.folder / "results" / "shared", {}
    for folder in shared.glob("train/*"):
        record = json.loads((folder / "done.json").read_text())
        sets = json.loads((shared / record["inputs"]["sets"][0] / "done.json").read_text())
        found["again" if "lora" in record["params"] else sets["params"]["rule"]["strategy"]] = (
            folder
        )
    return found


def command(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


def run_of(arm):
    return TrainedArm.find(arm, None).checkpoint.node.id


def share():
    return Targets({}).finish("share")


@pytest.mark.parametrize("arm", ARMS)
def test_each_arm_exports_its_own_checkpoint_in_a_clone(experiment, runs, arm):
    shutil.rmtree("data")
    assert "under earlier rewards" in command("export", arm, "out", "--checkpoint", "4")
    assert run_of(arm) == f"train/{runs[arm].name}"
    exported, saved = (load_file(f / "model.safetensors") for f in (
        experiment.folder / "out", runs[arm] / "step_4"
    ))  # fmt: skip
    is_same = all(torch.equal(exported[name], saved[name]) for name in saved)
    assert is_same == (arm != "again")  # whose adapter is merged
    assert not list(experiment.folder.glob("results/logs/*/*"))


def test_a_later_round_speaks(experiment):
    said = command("synthesize", "again", "a e", "--speaker", "low", "--out", "said.wav")
    assert "under earlier rewards" in said
    assert (experiment.folder / "said.wav").stat().st_size > 1000


@pytest.mark.parametrize("has_data", [True, False])
def test_export_judges_a_stale_arm_and_trains_nothing(experiment, has_data):
    if not has_data:
        shutil.rmtree("data")
    stages = {job.split()[0] for job in experiment.jobs("preftts export mpo out")}
    assert "choose" in stages
    assert not {"train", "sample", "sets"} & stages
    assert (experiment.folder / "out" / "model.safetensors").exists()
    assert "development prompts" in command("export", "mpo", "other", "--checkpoint", "2")


def test_new_rewards_reuse_the_pool_and_a_later_edit_retrains_no_round(experiment, runs):
    experiment.set("tables.table2", {"arms": ["mpo", "again"], "metrics": ["cer"]})
    jobs = experiment.jobs("snakemake --cores 2 table2")
    assert "sets mpo" in jobs
    assert "sample pool.preference0" not in jobs
    assert "transcribe pool.preference0" not in jobs
    assert "earlier rewards" not in command("export", "again", "out", "--checkpoint", "4")
    jobs = experiment.jobs(experiment.with_edited_source() + "snakemake --cores 2 table2")
    assert {"sets mpo", "sets again"} <= set(jobs)
    assert {job.split()[0] for job in jobs} <= CHEAP
    share()
    assert all(folder.exists() for folder in runs.values())


def test_the_checkpoints_target_trains_nothing(experiment):
    targets = Targets({})
    assert not targets.awaits_sets("checkpoints", ["checkpoints"])
    assert len(targets.markers("checkpoints", ["checkpoints"])) == len(ARMS)
    assert not list(experiment.folder.glob("results/work/jobs/train/*"))


@pytest.mark.parametrize(
    ("key", "value", "refused"),
    [
        ("arms.mpo.loss.beta", 0.5, {"mpo", "again"}),
        ("arms.mpo.pairs.gate", 4.0, {"mpo", "again"}),
        ("arms.combined.pairs.margins.sim", 0.5, {"combined"}),
        ("arms.again.lora", None, {"again"}),
        ("arms.again.candidates", 2, {"again"}),
        ("arms.again.start", "combined", {"again"}),
        ("candidates.candidates", 3, set(ARMS)),
        ("candidates.top_k", 7, set(ARMS)),
        ("scoring.pitch", "harvest", set(ARMS)),
        ("scoring.precision", "bfloat16", set(ARMS)),
        ("recogniser.schedule.steps", 61, set(ARMS)),
        ("model.sft.schedule.steps", 6, set(ARMS)),
        ("arms.sibling", {"start": "mpo"}, set()),
        ("evaluation.sampling.top_k", 3, set()),
    ],
)
def test_a_checkpoint_of_other_settings_is_never_exported(experiment, runs, key, value, refused):
    experiment.set(key, value)
    theirs = {arm for arm in ARMS if run_of(arm) == f"train/{runs[arm].name}"}
    assert theirs == set(ARMS) - refused
    for arm in refused:
        with pytest.raises(InputError, match="not built with the settings"):
            command("export", arm, "out", "--checkpoint", "4")


def test_other_recordings_are_other_settings(experiment):
    shutil.copy("data/0.wav", "data/14.wav")
    with pytest.raises(InputError, match="not built with the settings"):
        command("export", "mpo", "out", "--checkpoint", "4")


def test_raising_every_version_strands_no_arm(experiment, runs, monkeypatch):
    for stage in STAGES.values():
        if stage.version:
            monkeypatch.setattr(stage, "version", stage.version + 1)
    assert [run_of(arm) for arm in ARMS] == [f"train/{runs[arm].name}" for arm in ARMS]
    command("synthesize", "mpo", "a e", "--speaker", "low", "--out", "said.wav")
    assert (experiment.folder / "said.wav").exists()


def test_share_and_prune_keep_checkpoints_whatever_the_settings(experiment, runs):
    settings = (experiment.folder / "params.yaml").read_text()
    experiment.set("seed", 1)
    share()
    assert all(folder.exists() for folder in runs.values())
    shutil.rmtree("results/shared")
    assert "trained checkpoints of other settings stay" in command("prune", "--unused", "--delete")
    share()
    for folder in ("results/store", "results/work", "data"):
        shutil.rmtree(folder)
    (experiment.folder / "params.yaml").write_text(settings)
    for arm in ARMS:
        command("synthesize", arm, "a e", "--speaker", "low", "--out", f"{arm}.wav")
    assert len(list(experiment.folder.glob("*.wav"))) == len(ARMS)


def test_only_the_flag_deletes_a_checkpoint_and_never_a_stale_one(experiment, runs):
    share()
    assert "train" not in command("prune", "--unused", "--checkpoints", "--delete")
    experiment.set("arms.combined.loss.beta", 0.5)
    command("prune", "--checkpoints", "--delete")
    assert {run.name for run in experiment.artifacts("train")} == {
        runs["mpo"].name,
        runs["again"].name,
    }
    assert not runs["combined"].exists()


def test_the_expensive_artifacts_before_the_rewards_keep_their_ids(experiment):
    plan = make_plan()
    kept = {plan.nodes[name].stage for name in plan.finished}
    assert {"codec", "pretrain", "sft", "sample", "reference", "embed"} <= kept


def test_a_damaged_copy_is_neither_restored_nor_dropped_in_silence(experiment, runs):
    (runs["combined"] / "step_4" / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match=f"{runs['combined'].name} is damaged or incomplete"):
        share()
    assert len(experiment.artifacts("train")) == len(ARMS) - 1


def test_share_leaves_a_users_folder_in_the_mirror(experiment):
    (notes := experiment.folder / "results" / "shared" / "notes" / "monday").mkdir(parents=True)
    share()
    assert notes.exists()


def test_a_lock_with_an_absolute_path_opens_and_a_new_one_has_none(experiment):
    manifest, lock = (
        experiment.folder / "data/manifest.jsonl",
        experiment.folder / "results/data.lock",
    )
    experiment.set("data.manifest", str(manifest))
    old = lock.read_text().replace("data/manifest.jsonl", str(manifest))
    planned = set(make_plan().nodes)
    new = lock.read_text()
    assert str(experiment.folder) not in new
    manifest.unlink()
    plans = []
    for text in (old, new):
        lock.write_text(text)
        plans.append({name for name in make_plan().nodes if name.startswith("train/")})
    assert plans[0] == plans[1] < planned

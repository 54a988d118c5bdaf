"""Which jobs run after which change."""

import json
import os
import re
import shutil

import pytest
import stage_outputs
import torch
from builders import read_jsonl, write_jsonl
from safetensors.torch import load_file
from toy import CHEAP, Experiment

from preftts.pipeline.store import formats

EVALUATION = ("decode", "embed", "find_faults", "pitch", "profile", "sample", "score", "transcribe")
MPO_ALONE = sorted([*(f"{stage} mpo.test0" for stage in EVALUATION), "table table2", "train mpo"])


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    experiment = Experiment.create(tmp_path_factory.mktemp("finished"))
    experiment.run("git init -q -b main && echo /data/ >> .gitignore")
    assert len(experiment.jobs()) == len(experiment.artifacts()) > 50
    experiment.run("git add . && git commit -q -m 'First run'")
    return experiment


@pytest.fixture
def experiment(finished, tmp_path):
    """A copy, which also shows that neither the folder nor inode numbers enter an id."""
    return Experiment(shutil.copytree(finished.folder, tmp_path / "copy"))


def test_no_output_changes_without_a_new_version(finished):
    stage_outputs.check("mpo", finished)


def test_touching_everything_runs_nothing(experiment):
    for path in experiment.folder.rglob("*"):
        os.utime(path)
    assert experiment.jobs() == []


def test_dvc_repro_after_snakemake_runs_nothing(experiment):
    assert experiment.jobs("dvc repro") == []
    assert "tables:" in (experiment.folder / "dvc.lock").read_text()


def test_changing_an_arm_reruns_it_alone_and_changing_back_runs_nothing(experiment):
    original = experiment.table()
    experiment.set("arms.mpo.schedule.learning_rate", 0.05)
    assert experiment.jobs() == MPO_ALONE
    assert experiment.table() != original
    diff = experiment.run("dvc metrics diff --json 2>/dev/null")  # it warns of the unbuilt tables
    changes = json.loads(diff)["results/tables/table2.json"]
    assert {key.split(".")[0] for key in changes} == {"mpo"}
    experiment.set("arms.mpo.schedule.learning_rate", 3e-3)
    assert experiment.jobs() == []
    assert experiment.table() == original


def test_dvc_experiments_run_one_arm_and_keep_every_artifact(experiment):
    before = set(experiment.artifacts())
    assert experiment.jobs("dvc exp run -n tiny -S arms.mpo.loss.beta=1e-06") == MPO_ALONE
    assert set(experiment.artifacts()) > before
    assert "tiny" in experiment.run("dvc exp list")


def test_a_change_that_gives_the_same_sets_trains_nothing_again(experiment):
    before = set(experiment.artifacts())
    experiment.set("arms.mpo.pairs.gate", 6.0)
    experiment.jobs()
    new = [
        json.loads((folder / "done.json").read_text())
        for folder in set(experiment.artifacts()) - before
    ]
    assert len(new) == len(MPO_ALONE) + 1
    assert {record["stage"] for record in new if not record["linked_from"]} == {"sets"}


def test_a_source_edit_changes_no_expensive_id_even_without_the_work_folder_and_audio(experiment):
    edited = experiment.with_edited_source()
    experiment.run("preftts prune --audio --delete && rm -r results/work")
    listed = experiment.run(edited + "preftts prune --unused")
    assert {line.split()[4] for line in listed.splitlines() if "not used" in line} <= CHEAP
    before, table = set(experiment.artifacts()), experiment.table()
    assert "train" not in experiment.run(edited + "snakemake --dry-run --quiet rules -- all")
    stages = {job.split()[0] for job in experiment.jobs(edited + "snakemake --cores 2 all")}
    assert {"sets"} <= stages <= CHEAP
    assert {folder.parent.name for folder in set(experiment.artifacts()) - before} <= CHEAP
    assert experiment.table() == table
    assert experiment.jobs(edited + "snakemake --cores 2 all") == []


def test_a_source_edit_in_a_clone_trains_nothing(experiment):
    edited = experiment.with_edited_source()
    experiment.run(edited + "snakemake --cores 1 share && rm -r data results/store results/work")
    stages = {job.split()[0] for job in experiment.jobs(edited + "snakemake --cores 2 all")}
    assert {"sets"} <= stages <= CHEAP


def test_equal_sets_under_other_settings_are_found_without_the_work_folder(experiment):
    experiment.run("snakemake --cores 1 share && rm -r results/store results/work")
    experiment.set("arms.mpo.pairs.gate", 6.0)
    experiment.jobs("snakemake --cores 2 table2")
    (log,) = experiment.folder.glob("results/logs/train/*")
    assert "linked its files" in log.read_text()


@pytest.mark.parametrize(
    "command", ["snakemake --cores 1 share", "preftts export combined out --checkpoint 4"]
)
def test_a_damaged_checkpoint_is_refused_and_the_same_command_rebuilds_it(experiment, command):
    experiment.run("snakemake --cores 1 share")
    (run,) = (folder for folder in experiment.artifacts("train") if (folder / "step_2").exists())
    weights = run / "step_4" / "model.safetensors"
    sound = weights.read_bytes()
    weights.write_bytes(sound[:-1] + bytes([sound[-1] ^ 1]))  # and so in the mirror's link too
    assert f"delete {run.relative_to(experiment.folder)} " in experiment.run(command, fails=True)
    shutil.rmtree(run)
    assert experiment.jobs(command) == ["train combined"]
    assert weights.read_bytes() == sound
    experiment.run("snakemake --cores 1 share")
    assert weights.samefile(str(weights).replace("results/store", "results/shared"))


def test_one_byte_of_audio_is_noticed(experiment):
    path = experiment.folder / "data" / "23.wav"
    stat, content = path.stat(), bytearray(path.read_bytes())
    assert experiment.jobs() == []
    content[-1] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    stages = {job.split()[0] for job in experiment.jobs()}
    assert {"ingest", "score", "table"} <= stages
    assert not {"codec", "sample", "train"} & stages  # it is a test recording


def test_appending_prompts_samples_the_last_shard_alone(experiment):
    manifest = experiment.folder / "data" / "manifest.jsonl"
    rows = read_jsonl(manifest)
    more = [rows[14] | {"id": f"new{n}", "text": "a i " * (n + 1)} for n in range(14)]
    write_jsonl(manifest, rows + more[:-1])
    before = [job for job in experiment.jobs() if job.startswith("sample pool")]
    write_jsonl(manifest, rows + more)
    after = [job for job in experiment.jobs() if job.startswith("sample pool")]
    assert len(before) > 1
    assert after[0] == before[-1]


def test_a_clone_runs_nothing_after_a_pull_and_gets_no_recordings(experiment, tmp_path):
    experiment.run(f"dvc remote add -d team '{tmp_path / 'remote'}'")
    experiment.run("snakemake --cores 1 share && dvc add results/shared && dvc push")
    experiment.run("git add . && git commit -q -m Share && git clone -q . ../clone")
    clone = Experiment(tmp_path / "clone")
    clone.run("dvc pull && rm -r results/tables")
    assert clone.jobs() == []
    assert clone.table() == experiment.table()
    assert not clone.artifacts("ingest")
    assert not (clone.folder / "data").exists()
    clone.set("arms.mpo.loss.beta", 0.5)
    assert clone.jobs() == MPO_ALONE


def test_pruned_audio_is_not_made_again_for_a_new_arm(experiment):
    experiment.run("snakemake --cores 1 share")
    before, audio = set(experiment.artifacts()), set(experiment.artifacts("decode"))
    assert f"{len(audio)} artifacts listed" in experiment.run("preftts prune")
    assert set(experiment.artifacts()) == before
    experiment.run("preftts prune --audio --delete")
    experiment.set("arms.mpo.loss.beta", 0.5)
    assert experiment.jobs() == MPO_ALONE
    assert before - set(experiment.artifacts()) == audio


def test_pruning_takes_what_the_settings_left_behind_and_no_audio_that_is_awaited(experiment):
    before = set(experiment.artifacts())
    experiment.set("arms.mpo.loss.beta", 0.5)
    assert "say what to delete" in experiment.run("preftts prune --delete", fails=True)
    experiment.run("preftts prune --unused --delete")
    gone = sorted(folder.parent.name for folder in before - set(experiment.artifacts()))
    assert gone == [job.split()[0] for job in MPO_ALONE if job != "train mpo"]
    experiment.run("preftts prune --checkpoints --delete")
    assert len(before - set(experiment.artifacts())) == len(MPO_ALONE)
    experiment.set("tables.table2.metrics", ["cer", "dnsmos"])
    audio = set(experiment.artifacts("decode"))
    experiment.run("preftts prune --audio --delete")
    assert len(audio - set(experiment.artifacts())) == 2  # the pool, and a step of table1


def test_two_processes_on_gpus_of_their_own_train_what_one_does(experiment):
    runs = experiment.artifacts("train")
    before = {path: load_file(path) for run in runs for path in run.glob("step_4/*.safetensors")}
    for stage in (
        "train",
        "sample",
        "table",
        "decode",
        "transcribe",
        "embed",
        "pitch",
        "find_faults",
        "score",
    ):
        for folder in experiment.artifacts(stage):
            if stage in ("train", "table") or descends_from_training(folder):
                shutil.rmtree(folder)
    experiment.set("compute.training_processes", 2)
    # Two GPUs that torch cannot find: the workflow deals them out, and the jobs use the CPU.
    experiment.run("CUDA_VISIBLE_DEVICES=GPU-a,GPU-b snakemake --cores 2 table2")
    assert len(before) == 2
    for path, weights in before.items():
        torch.testing.assert_close(load_file(path), weights, rtol=0, atol=1e-4)
    logs = experiment.folder / "results" / "logs"
    assert all("=GPU-a,GPU-b\n" in log.read_text() for log in logs.glob("train/*"))
    assert re.match(r"\w+=GPU-.\n", next(logs.glob("sample/mpo.*")).read_text())


def descends_from_training(folder):
    inputs = json.loads((folder / "done.json").read_text())["input_contents"]
    return any(not (folder.parents[1] / name).exists() for name in inputs)


def pool_artifact(experiment):
    return next(f for f in experiment.artifacts("sample") if formats.count_rows([f], "codes") == 24)


def test_a_damaged_input_stops_the_run_and_is_made_again_once_deleted(experiment):
    pool = pool_artifact(experiment)
    (pool / "codes.parquet").write_bytes(b"cut short")
    experiment.set("arms.mpo.loss.beta", 0.5)
    assert "codes.parquet is damaged" in experiment.run("snakemake --cores 2 all", fails=True)
    shutil.rmtree(pool)
    assert experiment.jobs() == sorted([*MPO_ALONE, "sample pool.preference0"])


def test_old_scores_never_label_tokens_that_came_out_differently(experiment):
    pool = pool_artifact(experiment)
    shutil.rmtree(pool)
    for path in (experiment.folder / "results" / "store").glob("score/*/done.json"):
        record = json.loads(path.read_text())
        if f"sample/{pool.name}" in record["input_contents"]:
            record["input_contents"][f"sample/{pool.name}"] = "what another GPU sampled"
            path.write_text(json.dumps(record))
            stale = path.parent
    experiment.set("arms.mpo.loss.beta", 0.5)
    assert f"score/{stale.name}" in experiment.run("snakemake --cores 2 all", fails=True)
    assert not pool.exists()


def test_too_few_sets_stop_the_run_with_an_account(experiment):
    experiment.set("arms.mpo.min_sets", 7)
    output = experiment.run("snakemake --cores 2 all", fails=True)
    assert "at least 7 needed" in output
    assert "Spread of sim within a prompt" in output


def test_candidates_that_are_all_cut_off_are_counted(experiment):
    experiment.set("evaluation.sampling.max_tokens", 1)
    experiment.jobs("snakemake --cores 2 table2")
    row = json.loads(experiment.table())["mpo"]
    assert (row["broken"]["mean"], row["f0_rmse"]["mean"]) == (1, 1)


def test_the_workflows_own_model_learns_and_speaks_with_voice_prompts(experiment):
    experiment.set("model.voice_prompts", True)
    experiment.set("tables", {"table2": {"arms": ["sft", "mpo"], "metrics": ["cer"]}})
    stages = {job.split()[0] for job in experiment.jobs()}
    assert {"condition", "pretrain", "train"} < stages
    assert "codec" not in stages
    configs = [
        json.loads(path.read_text())
        for path in experiment.folder.glob("results/store/sft/*/*/config.json")
    ]
    assert sorted(config["speakers"] for config in configs) == [[], ["high", "low"]]
    command = "preftts synthesize mpo 'a e' --out said.flac"
    assert "needs --prompt-audio" in experiment.run(command, fails=True)

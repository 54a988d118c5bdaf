"""What a run prints, `preftts status`, the drawn graph, a table as a file target, and trackers."""

import json
import os
import pty
import re
import shutil
import subprocess
import time
from contextlib import suppress

import pandas as pd
import pytest
from toy import ENVIRONMENT, Experiment

RUN, FILE = "snakemake --cores 2 table2", "results/tables/table2.json"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    experiment = Experiment.create(tmp_path_factory.mktemp("visible"))
    experiment.set("tables", {"table2": {"arms": ["sft", "mpo"], "metrics": ["cer"]}})
    experiment.untouched = experiment.run("preftts status")
    experiment.output = experiment.run(RUN)
    return experiment


@pytest.fixture
def experiment(finished, tmp_path):
    return Experiment(shutil.copytree(finished.folder, tmp_path / "copy"))


def counts(status, stage):
    """Built, stale, left and running."""
    rule, *rows = status.splitlines()[1:]
    row = next(row for row in rows if row.startswith(f"{stage} "))
    return [
        int(row[slice(*dashes.span())].strip() or 0)
        for dashes in list(re.finditer("-+", rule))[1:5]
    ]


def test_a_run_prints_its_progress_and_then_the_table(finished):
    before, _, table = finished.output.partition("# table2")
    assert re.search(r"^\d+/\d+ jobs in 00:\d\d.*: \w+ \d+/\d+", before, re.MULTILINE)
    assert len([line for line in before.splitlines() if " jobs in " not in line]) < 3
    assert (
        "# table2" + table.rstrip()
        == (finished.folder / "results/tables/table2.md").read_text().rstrip()
    )
    (log,) = finished.folder.glob(".snakemake/log/*")
    assert log.read_text().count("Finished jobid") > 40


def test_a_terminal_gets_one_line_that_is_drawn_again(experiment):
    experiment.set("arms.mpo.loss.beta", 0.5)
    ours, theirs = pty.openpty()
    subprocess.run(["stty", "cols", "120", "rows", "24"], stdin=theirs, check=True)
    options = {"cwd": experiment.folder, "env": ENVIRONMENT, "stdout": subprocess.DEVNULL}
    shown = ""
    with subprocess.Popen(RUN.split(), stderr=theirs, **options) as run, suppress(OSError):
        os.close(theirs)
        while chunk := os.read(ours, 4096):  # it raises once the run has closed its end
            shown += chunk.decode(errors="replace")
    assert run.wait() == 0
    assert shown.count("\r") > shown.count("\n") + 3
    assert re.search(r"jobs in [\d:]+, about [\d:]+ left: \w+ 0/1", shown)


@pytest.mark.parametrize("options", ["--cores 1", "--dry-run"])
@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [("arms.mpo.loss.betta", 1, "betta: unknown key"), ("evaluation.split", "dev", "has no rows")],
)
def test_a_mistake_in_the_settings_is_one_line(experiment, options, key, value, cause):
    experiment.set(key, value)
    output = experiment.run(f"snakemake {options} table2", fails=True)
    assert cause in output.splitlines()[-1]
    assert len(output.splitlines()) < 5


def test_status_counts_what_is_left_built_and_stale_and_says_why(finished, experiment):
    total = len(finished.artifacts())
    assert counts(finished.untouched, "total") == [0, 0, total, 0]
    assert counts(status := experiment.run("preftts status"), "total") == [total, 0, 0, 0]
    assert "Everything is built." in status
    experiment.run("preftts prune --audio --delete")
    experiment.set("arms.mpo.loss.beta", 0.5)
    status = experiment.run("preftts status table2")
    assert (counts(status, "train"), counts(status, "sample")) == ([0, 1, 0, 0], [2, 1, 0, 0])
    assert status.partition("again:\n")[2].startswith("  loss.beta changed from 0.1 to 0.5\n")
    assert "    train: mpo\n" in status
    _, stale, left, _ = counts(status, "total")
    assert stale + left == len(experiment.jobs(RUN))


@pytest.mark.parametrize(
    ("key", "value", "reason"),
    [
        ("arms.mpo.pairs.margins.sim", 0.2, "pairs.margins.sim changed from 0.001 to 0.2"),
        ("candidates.repetition_window", 5, "sampling.repetition_window changed from 0 to 5"),
        ("model.sft.schedule.steps", 6, "schedule.steps changed from 5 to 6"),
    ],
)
def test_status_names_the_first_cause_even_if_no_table_was_finished(experiment, key, value, reason):
    shutil.rmtree(experiment.folder / "results/store/table")
    experiment.set(key, value)
    assert re.search(f"{reason}.*\n(    .*\n)*    train: mpo", experiment.run("preftts status"))


def test_status_names_changed_data(experiment):
    shutil.copy(experiment.folder / "data/0.wav", experiment.folder / "data/23.wav")
    assert "  the data changed\n    ingest: test0" in experiment.run("preftts status")


def test_status_works_while_a_run_is_going(experiment):
    experiment.set("arms.mpo.schedule.steps", 10**6)
    options = {"cwd": experiment.folder, "env": ENVIRONMENT, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(RUN.split(), start_new_session=True, **options) as run:
        try:
            while not list(experiment.folder.glob("results/work/building/train/*/out")):
                assert run.poll() is None
                time.sleep(0.1)
            assert counts(experiment.run("preftts status"), "train") == [0, 1, 0, 1]
        finally:
            os.killpg(run.pid, 9)


def test_a_finished_experiment_draws_its_real_graph_and_plans_no_job(finished, experiment):
    shutil.rmtree(experiment.folder / "results/work")
    rules = experiment.run("snakemake --rulegraph")
    names = dict(re.findall(r'(\d+)\[label = "(\w+)', rules))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", rules)}
    assert {
        ("sample", "decode"),
        ("sets", "train"),
        ("train", "sample"),
        ("table", "all"),
    } < edges
    assert experiment.run("snakemake table2 --dag").count("[label") == len(finished.artifacts()) + 1
    assert not (experiment.folder / "results/work/jobs").exists()


def test_without_a_target_every_table_is_meant(experiment):
    experiment.set("arms.mpo.loss.beta", 0.5)
    assert "train mpo." in experiment.run("snakemake --dry-run")


def test_a_tables_file_is_a_target_that_follows_the_settings(experiment):
    command, original = f"snakemake --cores 2 {FILE}", experiment.table()
    assert "Nothing to be done" in experiment.run(command)
    experiment.set("arms.mpo.schedule.learning_rate", 0.05)
    assert "train mpo" in experiment.jobs(command)
    assert experiment.table() != original
    experiment.set("arms.mpo.schedule.learning_rate", 3e-3)
    assert experiment.jobs(command) == []
    assert experiment.table() == original
    experiment.set("arms.mpo.min_sets", 99)
    experiment.run(command, fails=True)
    assert experiment.table() == original


def test_an_experiment_from_init_has_dvcs_curves_and_metrics(finished, tmp_path):
    experiment = Experiment(tmp_path)
    experiment.run("preftts init . --preset llasa --git --dvc")
    for name in ("data", "results/store"):
        shutil.copytree(finished.folder / name, tmp_path / name)
    shutil.copy(finished.folder / "params.yaml", tmp_path)
    experiment.set("arms.mpo", {})
    experiment.set("arm_defaults.loss.beta", 0.1)
    experiment.run("dvc repro && git add . && git commit -q -m First")
    experiment.run("dvc exp run -S arm_defaults.loss.beta=2.0")
    changes = json.loads(experiment.run("dvc metrics diff --json"))[FILE]
    assert {key.split(".")[0] for key in changes} == {"mpo"}
    (plot,) = json.loads(experiment.run("dvc plots diff --json"))["data"].values()
    points = pd.DataFrame(plot[0]["content"]["data"]["values"])
    assert points.groupby("rev")["step"].count().tolist() == [4, 4]
    assert "index.html" in experiment.run("dvc plots show")


def test_training_logs_to_the_trackers_that_are_named(experiment, monkeypatch):
    from mlflow import MlflowClient

    assert not [*experiment.folder.glob("wandb"), *experiment.folder.glob("mlruns")]
    local = {
        "WANDB_MODE": "offline",
        "WANDB_ERROR_REPORTING": "false",
        "MLFLOW_TRACKING_URI": (experiment.folder / "mlruns").as_uri(),
        "MLFLOW_ALLOW_FILE_STORE": "true",
        "MLFLOW_DISABLE_TELEMETRY": "true",
    }
    for name, value in local.items():
        monkeypatch.setenv(name, value)
        monkeypatch.setitem(ENVIRONMENT, name, value)
    experiment.set("compute.log_with", ["wandb", "mlflow"])
    assert experiment.jobs(RUN) == []
    experiment.set("arms.mpo.loss.beta", 0.5)
    experiment.run(RUN)
    client, history = MlflowClient(), pd.read_csv(experiment.folder / "results/curves/mpo.csv")
    (run,) = client.search_runs([client.get_experiment_by_name("preftts").experiment_id])
    logged = sorted((m.step, m.value) for m in client.get_metric_history(run.info.run_id, "loss"))
    assert [value for _, value in logged] == pytest.approx(history["loss"].tolist(), rel=1e-5)
    assert (run.info.status, run.info.run_name[:9]) == ("FINISHED", "train.mpo")
    (offline,) = experiment.folder.glob("wandb/offline-run-*/*.wandb")
    assert offline.read_bytes().count(b"chosen_logprob") >= len(history)

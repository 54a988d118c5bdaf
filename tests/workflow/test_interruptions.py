"""Kills, a full disk, two runs at once, and a remote on S3."""

import os
import shutil
import signal
import subprocess
import time

import boto3
import pytest
import torch
from moto.server import ThreadedMotoServer
from toy import ENVIRONMENT, Experiment

from preftts.pipeline.stages import STAGES

RUN = "snakemake --cores 2 table2"
FROM_SAMPLING_ON = [*STAGES][[*STAGES].index("sample") :]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    experiment = Experiment.create(tmp_path_factory.mktemp("unbroken"))
    experiment.set("tables.table2.arms", ["sft", "mpo"])
    experiment.set("arms.mpo.schedule.steps", 40)
    experiment.set("compute.resume_seconds", 0)
    experiment.run(RUN)
    return experiment


@pytest.fixture
def experiment(finished, tmp_path):
    """With its starting model built, and nothing after it."""
    copy = shutil.copytree(finished.folder, tmp_path / "copy")
    for name in ("tables", "work", "logs", *(f"store/{s}" for s in FROM_SAMPLING_ON)):
        shutil.rmtree(copy / "results" / name, ignore_errors=True)
    return Experiment(copy)


def start(experiment):
    return subprocess.Popen(
        RUN.split(), cwd=experiment.folder, env=ENVIRONMENT, start_new_session=True,
        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
    )  # fmt: skip


def kill_while(experiment, pattern):
    """SIGKILL the whole run at a moment when its scratch space holds a match."""
    process, building = start(experiment), experiment.folder / "results/work/building"
    while process.poll() is None:
        os.killpg(process.pid, signal.SIGSTOP)
        time.sleep(0.002)
        found = list(building.glob(pattern))
        os.killpg(process.pid, signal.SIGKILL if found else signal.SIGCONT)
        if found:
            process.wait()
            return found[0]
        time.sleep(0.01)
    pytest.fail(f"the run ended without {pattern}")


def stamps(experiment):
    return {path: path.stat().st_mtime_ns for f in experiment.artifacts() for path in f.rglob("*")}


def test_kills_lose_nothing_finished_and_give_the_same_table(finished, experiment):
    kept = {}
    for pattern in ("sample/*/out", "embed/*/out", "train/*/*/resume.pt"):
        caught = kill_while(experiment, pattern)
        assert kept.items() <= (kept := stamps(experiment)).items()
    steps = len(torch.load(caught)["history"])
    experiment.run(RUN)
    (log,) = experiment.folder.glob("results/logs/train/*.log")
    assert f" {steps}/40 " in log.read_text().lstrip().splitlines()[0]
    assert kept.items() <= stamps(experiment).items()
    assert experiment.table() == finished.table()


def test_two_runs_in_one_folder_both_finish(finished, experiment):
    runs = [start(experiment) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert experiment.table() == finished.table()


def test_a_full_disk_is_named_and_damages_nothing(finished, experiment, tmp_path):
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"], check=False).returncode:
        pytest.skip("a small file system cannot be mounted here")
    (script := tmp_path / "fill.sh").write_text(f"""
        mv results kept && mkdir results && mount -t tmpfs -o size=20m none results
        cp -a kept/. results
        fallocate -l $(($(df --output=avail -k results | tail -1) - 600))k results/ballast
        {RUN} && echo SUCCEEDED
        rm -r results/ballast kept && cp -a results kept
    """)
    output = experiment.run(f"unshare --map-root-user --mount sh -e {script}")
    assert "the disk is full" in output
    assert "SUCCEEDED" not in output
    assert "Traceback" not in output
    experiment.run(f"rmdir results && mv kept results && {RUN}")
    assert experiment.table() == finished.table()


def test_a_clone_pulls_from_s3_and_runs_nothing(finished, tmp_path):
    experiment = Experiment(shutil.copytree(finished.folder, tmp_path / "copy"))
    (server := ThreadedMotoServer("127.0.0.1", 0, verbose=False)).start()
    url = "http://{}:{}".format(*server.get_host_and_port())
    login = {"access_key_id": "test", "secret_access_key": "test"}
    try:
        keys = {f"aws_{name}": value for name, value in login.items()}
        boto3.client("s3", "us-east-1", endpoint_url=url, **keys).create_bucket(Bucket="team")
        experiment.run("git init -q && echo /data/ >> .gitignore && dvc remote add -d s3 s3://team")
        for name, value in (login | {"endpointurl": url, "region": "us-east-1"}).items():
            experiment.run(f"dvc remote modify s3 {name} {value}")
        experiment.run("snakemake --cores 1 share && dvc add results/shared && dvc push")
        experiment.run("git add . && git commit -q -m Share && git clone -q . ../clone")
        (clone := Experiment(tmp_path / "clone")).run("dvc pull && rm -r results/tables")
    finally:
        server.stop()
    assert clone.jobs(f"{RUN} report") == []
    assert clone.table() == finished.table()

"""A metric, an objective and a codec from outside the package, one file each."""

import json
import shutil

import pandas as pd
import pytest
from toy import ROOT, Experiment

from preftts.pipeline.store import formats

RUN = "snakemake --cores 2 table2"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    experiment = Experiment.create(tmp_path_factory.mktemp("outside"))
    shutil.copytree(ROOT / "tests" / "outside", experiment.folder, dirs_exist_ok=True)
    experiment.set("codec", {"load": "tones.py:Tones"})
    arm = {"pairs": {"strategy": "single", "metrics": ["rewards.py:brisk"]}}
    experiment.set("arms", {"brief": arm | {"loss": {"objective": "hinge.py:hinge"}}})
    table = {"arms": ["sft", "brief", "recordings"], "metrics": ["rewards.py:brisk"]}
    experiment.set("tables", {"table2": table})
    experiment.run(RUN)
    return experiment


@pytest.fixture
def experiment(finished, tmp_path):
    return Experiment(shutil.copytree(finished.folder, tmp_path / "copy"))


def stages(experiment):
    return {job.split()[0] for job in experiment.jobs(RUN)}


def test_the_table_is_built_with_all_three(finished):
    assert json.loads(finished.table())["recordings"]["brisk"]["mean"] == 1  # five vowels of 0.2 s
    assert "| Seconds " in (finished.folder / "results/tables/table2.md").read_text()
    history = pd.read_csv(finished.folder / "results/curves/brief.csv")
    assert history["dpo"][0] == pytest.approx(1, abs=1e-4)  # the hinge at no margin; DPO has log 2
    codes = list(formats.read_candidates(finished.artifacts("encode"), codebooks=2))
    assert {candidate.codes.shape for candidate in codes} == {(10, 2)}
    assert not finished.artifacts("transcribe") + finished.artifacts("embed")


def test_the_shorter_candidate_is_chosen(finished):
    seconds = formats.read_scores(finished.artifacts("score")).set_index("id")
    (sets,) = finished.artifacts("sets")
    pairs = pd.read_json(sets / "sets.jsonl", lines=True).itertuples()
    sound = [(p.chosen[0], p.rejected[0]) for p in pairs if pd.isna(seconds.broken[p.rejected[0]])]
    assert sound
    assert all(seconds.brisk[chosen] < seconds.brisk[rejected] for chosen, rejected in sound)


def test_a_files_contents_enter_the_ids_of_its_own_results_and_its_path_does_not(experiment):
    params, folder = experiment.folder / "params.yaml", experiment.folder
    for name in ("rewards", "hinge", "tones"):
        (folder / f"{name}.py").rename(folder / f"my_{name}.py")
        params.write_text(params.read_text().replace(f"{name}.py", f"my_{name}.py"))
    before = set(experiment.artifacts())
    experiment.run(RUN)
    new = (json.loads((f / "done.json").read_text()) for f in set(experiment.artifacts()) - before)
    assert {record["stage"] for record in new if not record["linked_from"]} == {"sets", "table"}

    hinge = folder / "my_hinge.py"
    hinge.write_text(hinge.read_text().replace("(1 -", "(2 -"))
    assert "train" in (rerun := stages(experiment))
    assert not {"sets", "reference", "pretrain"} & rerun
    rewards = folder / "my_rewards.py"
    rewards.write_text(rewards.read_text().replace("/ clip.rate", "/ clip.rate / 2"))
    assert "the metric's code changed" in experiment.run("preftts status")
    assert "sample pool.preference0" not in experiment.jobs(RUN)
    assert json.loads(experiment.table())["recordings"]["brisk"]["mean"] == 0.5


def test_a_metric_that_reads_the_transcript_gets_one(experiment):
    experiment.set("tables.table2", {"arms": ["recordings"], "metrics": ["rewards.py:wordy"]})
    assert {"transcribe", "custom_metric"} < stages(experiment)


def test_a_mistake_in_a_metric_is_shown_with_its_line_and_its_log(experiment):
    rewards = experiment.folder / "rewards.py"
    rewards.write_text(rewards.read_text().replace("/ clip.rate", "/ 0"))
    output = experiment.run(RUN, fails=True)
    assert "rewards.py:6: ZeroDivisionError" in output
    assert "The job's log is results/logs/custom_metric/" in output
    assert "Traceback" not in output
    assert len(output.splitlines()) < 10

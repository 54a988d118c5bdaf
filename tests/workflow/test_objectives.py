"""Every objective and source of preferences in one table, and listeners' votes as a round."""

import json
import re
import shutil

import pandas as pd
import pytest
import stage_outputs
import torch
from builders import read_jsonl, serving
from playwright.sync_api import expect
from safetensors.torch import load_file
from toy import ROOT, Experiment, make_plan

from preftts.pipeline.store import formats
from preftts.pipeline.store.artifacts import read_record


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    experiment = Experiment.create(tmp_path_factory.mktemp("objectives")).add_objectives()
    experiment.run("snakemake --cores 2 all")
    return experiment


@pytest.fixture
def experiment(finished, tmp_path):
    return Experiment(shutil.copytree(finished.folder, tmp_path / "copy"))


def graph_of(experiment, monkeypatch):
    monkeypatch.chdir(experiment.folder)
    return make_plan().experiment.graph("main")


def test_no_stage_has_changed_its_output_unannounced(finished):
    stage_outputs.check("objectives", finished)


def test_seeds_share_a_pool_and_each_continues_its_own_round(finished, monkeypatch):
    graph, table = graph_of(finished, monkeypatch), json.loads(finished.table("objectives"))
    first, second = (graph.train("mpo", seed) for seed in range(2))
    assert first.sets.id == second.sets.id
    assert (
        len(
            {
                read_record(run.folder)["files"]["step_4/model.safetensors"]["sha256"]
                for run in (first, second)
            }
        )
        == 2
    )
    assert [graph.train("focused", seed).model.id for seed in range(2)] == [first.id, second.id]
    cell = table["mpo"]["cer"]
    assert cell["mean"] == pytest.approx(sum(cell["seeds"]) / 2, abs=1e-5)
    assert set(table["ipo"]["cer"]) == {"mean", "low", "high", "p"}
    contrasts = pd.read_csv(finished.folder / "results/tables/objectives.contrasts.csv")
    change = table["focused"]["cer"]["mean"] - cell["mean"]
    assert contrasts["change_mean"].tolist() == pytest.approx([change], abs=1e-5)


def test_a_focused_round_samples_where_the_last_disagreed(finished, monkeypatch):
    graph = graph_of(finished, monkeypatch)
    before = formats.read_scores(graph.train("mpo").sets.scores["synthetic"])
    sampled = formats.read_scores(graph.train("focused").sets.scores["synthetic"])
    assert sampled["prompt_id"].value_counts().tolist() == [6] * 3
    is_cut = before["broken"].isin(["truncated", "empty", "unvoiced"])
    worst = before.groupby("prompt_id")["cer"].transform("max") + 1
    spreads = before["cer"].mask(is_cut, worst).groupby(before["prompt_id"]).std()
    assert set(sampled["prompt_id"]) == set(spreads.nlargest(3).index)


def test_online_training_logs_what_shows_a_collapse(finished):
    curve = pd.read_csv(finished.folder / "results/curves/grpo.csv")
    logged = "reward cer sim f0_rmse kl entropy rate silence f0_spread broken flat_groups"
    assert curve[logged.split()].notna().all(axis=None)
    assert curve["kl"][0] == 0 < curve["kl"].iloc[-1]


def test_the_cost_has_an_arms_rounds_and_outlives_pruned_audio(experiment):
    def minutes():
        table = json.loads(experiment.table("objectives"))
        return {arm: row["cpu_minutes"]["mean"] for arm, row in table.items()}

    before = minutes()
    assert before["sft"] == before["resynthesis"] == 0 < before["given"]
    assert before["focused"] > before["mpo"]
    experiment.run("preftts prune --audio --delete")
    shutil.rmtree(experiment.folder / "results/store/table")
    experiment.run("snakemake --cores 2 objectives report pilot")
    assert minutes() == pytest.approx(before, rel=0.2)
    page = (experiment.folder / "results/report/index.html").read_text()
    assert "Share of flat groups" in page
    assert "training grpo" in (experiment.folder / "results/pilot.md").read_text()


def test_two_processes_train_online_as_one_does(experiment, monkeypatch):
    run = graph_of(experiment, monkeypatch).train("grpo")
    alone = load_file(adapter := run.folder / "step_4/adapter/adapter_model.safetensors")
    for stage in ("table", "score", "find_faults", "train_online"):
        shutil.rmtree(experiment.folder / "results/store" / stage)
    for folder in experiment.artifacts("sample"):
        if run.id in read_record(folder)["inputs"]["model"]:
            shutil.rmtree(folder)
    experiment.set("compute.training_processes", 2)
    experiment.set("tables", {"two": {"arms": ["grpo"], "metrics": ["rate"], "split": "test"}})
    experiment.set("evaluation.sampling.top_k", 2)
    experiment.run("snakemake --cores 2 two")
    torch.testing.assert_close(load_file(adapter), alone, rtol=0, atol=1e-4)


def test_an_arm_rewarded_for_slowness_is_named_in_the_table_and_at_export(experiment):
    shutil.copy(ROOT / "tests/outside/rewards.py", experiment.folder)
    manifest = experiment.folder / "data/manifest.jsonl"
    texts = ({"text": text, "speaker": "low", "split": "dev"} for text in ("a i", "e u", "o a i"))
    manifest.write_text(manifest.read_text() + "".join(json.dumps(row) + "\n" for row in texts))
    arm = {"loss": {"objective": "grpo"}, "rewards": {"rewards.py:slow": 1}, "candidates": 6}
    experiment.set("arms", {"slow": arm | {"schedule": {"steps": 25, "learning_rate": 1e-2}}})
    experiment.set("tables", {"table2": {"arms": ["sft", "slow"], "metrics": ["rewards.py:slow"]}})
    experiment.set("evaluation.split", "dev")  # no recordings, which are slower than this model
    experiment.set("candidates.max_tokens", 80)
    experiment.set("evaluation.sampling", {"candidates": 6, "top_k": 8, "max_tokens": 80})
    experiment.set("evaluation.guards", ["rewards.py:brisk"])
    printed, table = experiment.run("snakemake --cores 2 table2"), json.loads(experiment.table())
    assert table["slow"]["slow"]["mean"] > 1.2 * table["sft"]["slow"]["mean"]
    for said in (printed, experiment.run("preftts export slow out || true")):
        assert re.search(r"has drifted from .*`rate`", said)
        assert re.search(r"has drifted from .*`brisk`", said)


def test_votes_cast_in_a_browser_train_the_next_round(experiment, browser, monkeypatch):
    """The listener always likes the longer clip."""
    experiment.set("arms.voted", {"start": "ipo", "preferences": "votes.jsonl"})
    experiment.set("arms.voted.loss", {"ce_weight": 0})
    experiment.set("tables", {"table2": {"arms": ["ipo", "voted"], "metrics": ["rate"]}})
    assert "votes.jsonl does not exist" in experiment.run("snakemake --cores 2 table2", fails=True)
    with serving("ipo", "--prompts", "5", "--experiment", experiment.folder) as url:
        (page := browser.new_page()).goto(url)
        page.fill("#name", "Ann")
        page.keyboard.press("Enter")
        for number in range(1, 6):
            expect(page.locator("#count")).to_have_text(f"{number} of 5")
            for side in "ab":
                page.keyboard.press(side)
                page.wait_for_function(f"() => document.getElementById('{side}').currentTime > 0")
            a, b = (page.evaluate(f"document.getElementById('{side}').duration") for side in "ab")
            page.keyboard.press("1" if a > b else "3" if b > a else "2")
            page.keyboard.press("Enter")
        expect(page.locator("#thanks")).to_be_visible()
    experiment.run("preftts votes listening/ipo.sqlite --pairs votes.jsonl")
    pairs = read_jsonl(experiment.folder / "votes.jsonl")
    assert len(pairs) >= 3
    assert all(len(pair["chosen"]["codes"]) > len(pair["rejected"]["codes"]) for pair in pairs)
    experiment.run("snakemake --cores 2 table2")
    graph = graph_of(experiment, monkeypatch)
    trained_on = [
        c.stream for c in formats.read_candidates(graph.train("voted").codes["synthetic"])
    ]
    assert sorted(trained_on) == sorted(
        p[side]["codes"] for p in pairs for side in ("chosen", "rejected")
    )
    assert graph.train("voted").model.id == graph.train("ipo").id
    curve = pd.read_csv(experiment.folder / "results/curves/voted.csv")
    assert curve["margin"][0] == pytest.approx(0, abs=1e-4)
    assert curve["margin"].iloc[-1] > 0.01
    votes = experiment.folder / "votes.jsonl"
    votes.write_text(votes.read_text().replace(pairs[0]["chosen"]["codec"], "f" * 16))
    refusal = experiment.run("snakemake --cores 2 table2", fails=True)
    assert "votes.jsonl:1, chosen: its codes are those of another codec" in refusal

import json
import shutil
import subprocess
import sys

import pytest
from builders import read_jsonl, write_jsonl
from toy import CHEAP, ROOT, Experiment, make_plan

from preftts.common.errors import InputError
from preftts.pipeline import code_digest
from preftts.pipeline.config.file import load_config
from preftts.pipeline.execution.targets import Targets
from preftts.pipeline.stage import ancestry
from preftts.pipeline.stages import STAGES


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Experiment.create(tmp_path)


def new_stages(before):
    needed = ancestry(make_plan().experiment.tables.values())
    return {node.stage for name, node in needed.items() if name not in before.nodes}


@pytest.mark.parametrize("path", [ROOT / "params.yaml", *ROOT.glob("experiments/*/params.yaml")])
def test_shipped_settings_are_valid(path):
    tables = {n: t.arms for study in load_config(path).all_studies for n, t in study.tables.items()}
    if path.parent.name != "nv_paper":
        assert {"sft", "mpo"} < set(tables["table2"])
    if path.parent.name not in ("mpo_paper", "an4"):
        assert tables["nv_table3"] == ["base", "sft", "wnv_1", "wnv_5", "wnv_10"]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("sede", 1, "sede: unknown key"),
        ("arms.mpo.loss.betta", 1, "arms.mpo.loss.betta: unknown key"),
        ("arm_defaults.pairs.margins.simm", 1, "arm_defaults.pairs: margins.simm: unknown key"),
        ("candidates.top_p", 1.5, "candidates: top_p must be at most 1"),
        (
            "candidates.temperature",
            float("inf"),
            "candidates.temperature: Input should be a finite",
        ),
        ("arms.mpo.pairs.strategy", "single", "exactly one metric"),
        ("arms.mpo.checkpoints", [9], "checkpoint 9 is past"),
        ("arms.a/b", {}, "should match pattern"),
        ("arms.sft", {}, "a built-in row"),
        ("tables.table2.arms", ["sft", "mop"], "no arm is called 'mop'"),
        ("model.load", "llasa:x", "either `load`, for a released model, or `pretrain`"),
        ("codec.load", "xcodec2:x", "either `load`, or a `schedule`"),
        ("tables.table2.metrics", ["utmos"], "write utmos:NAME_OR_FOLDER"),
        ("arms.mpo.schedule.epochs", 2, "exactly one of steps and epochs"),
        ("arms.mpo.start", "combined", "no arm above it is called 'combined'"),
        ("arms.mpo.rewards", {"cer": 1}, "rewards are for an online objective"),
        ("arms.mpo", {"loss": {"objective": "grpo"}, "rewards": {"rate": 1}}, "no better side"),
        ("arms.mpo", {"loss": {"objective": "grpo"}, "preferences": "a"}, "takes no preferences"),
        ("arms.mpo.loss.takes", "labels", "dpo takes pairs, not labels"),
        ("arms.mpo.focus", 0.5, "focus picks among the prompts of `start`"),
        ("tables.table2.contrasts", [["mpo", "mop"]], "a contrast takes two of the table's arms"),
        ("arms.mpo.candidates", 5, "more than candidates.candidates"),
        ("arms.$(id)", {}, "should match pattern"),
        ("tables.table2.sweeps", {"beta": {"mpo": 1, "mop": 2}}, "sweeps take the table's arms"),
        ("arms.mpo.loss.objective", "dop", "unknown objective 'dop'"),
        ("arms.mpo.pairs.metrics", ["rate"], "rate has no better side"),
        ("arms.mpo.pairs.metrics", ["mos:higher"], "names a field, which cannot be computed"),
        ("tables.table2.metrics", ["gone.py:brisk"], "needs gone.py, which does not exist"),
        ("tables.train", {"arms": ["sft"], "metrics": ["cer"]}, "the name of another target"),
        ("compute.jobs_per_gpu", {"assess": 2}, "jobs_per_gpu takes the stages"),
        ("scoring.judge", "wisper:x", "unknown recogniser"),
    ],
)
def test_a_bad_setting_is_named_once(experiment, key, value, message):
    experiment.set(key, value)
    with pytest.raises(InputError) as caught:
        make_plan()
    (line,) = str(caught.value).splitlines()
    assert line.startswith("params.yaml: ")
    assert message in line


def test_names_and_compute_settings_enter_no_id_but_the_tables(experiment):
    before = make_plan()
    experiment.set("compute", {"device": "cuda", "sampling_batch": 3})
    experiment.set("arms.renamed", {"loss": {"beta": 0.1, "dpo_weight": 10}})
    experiment.set("tables.table2.arms", ["sft", "renamed"])
    assert new_stages(before) == {"table"}


@pytest.mark.parametrize(
    ("metric", "measured"),
    [
        ("cer", {"transcribe"}),
        ("sim", {"embed"}),
        ("f0_rmse", {"pitch"}),
        ("dnsmos", {"predict_mos"}),
    ],
)
def test_an_arm_pays_only_for_what_its_metrics_need(experiment, metric, measured):
    experiment.set("arms.mpo.pairs", {"strategy": "single", "metrics": [metric]})
    run = make_plan().experiment.graph("main").train("mpo")
    stages = {node.stage for node in ancestry([run]).values()}
    assert stages & {"transcribe", "embed", "pitch", "predict_mos"} == measured


def test_planning_loads_no_torch(experiment):
    code = """
import sys
from preftts.pipeline.execution.targets import Targets
assert Targets({}).markers("all", []) and "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_local_recogniser_enters_ids_by_its_contents(experiment, tmp_path):
    (tmp_path / "asr").mkdir()
    (tmp_path / "asr" / "model.safetensors").write_text("one")
    experiment.set("scoring.judge", "ctc:asr")
    before = make_plan()
    (tmp_path / "asr" / "model.safetensors").write_text("two")
    assert new_stages(before) == {"transcribe", "score", "table"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"text": "A E I O U!"}, "this test text is also in train"),
        ({"speaker": "new"}, "speaker 'new' has no row in the train split"),
        ({"split": "val"}, "split must be one of"),
        ({"audio": None, "split": "train"}, "audio is missing"),
        ({"audio": "gone.wav"}, "data/gone.wav does not exist"),
    ],
)
def test_bad_data_is_refused_before_any_job(experiment, tmp_path, change, message):
    manifest = tmp_path / "data" / "manifest.jsonl"
    *rows, last = read_jsonl(manifest)
    write_jsonl(manifest, [*rows, last | change])
    with pytest.raises(InputError, match=f"manifest.jsonl:24: {message}"):
        make_plan()


def test_what_needs_recordings_is_named_before_any_job(experiment, tmp_path):
    manifest = tmp_path / "data" / "manifest.jsonl"
    rows = read_jsonl(manifest)
    write_jsonl(manifest, rows[:14] + [row | {"audio": None} for row in rows[14:]])
    experiment.set("arms.combined.pairs.metrics", ["cer"])
    experiment.set("tables.table3", {"arms": ["sft"], "metrics": ["f0_rmse"]})
    targets = Targets({})
    assert list(targets.experiment.tables) == ["table1"]
    assert targets.markers("table1", [])
    for name, message in (("table2", "arms.mpo: sim"), ("table3", "tables.table3: f0_rmse")):
        with pytest.raises(InputError, match=f"{message} needs audio"):
            targets.markers(name, [])


def test_a_tenth_more_prompts_is_about_a_tenth_more_work(experiment, tmp_path):
    manifest = tmp_path / "data" / "manifest.jsonl"
    rows = read_jsonl(manifest)
    more = [rows[14] | {"id": f"new{n}", "text": f"a {n}"} for n in range(1100)]
    write_jsonl(manifest, rows + more[:1000])
    before = make_plan().nodes
    write_jsonl(manifest, rows + more)
    new = [node.stage for name, node in make_plan().nodes.items() if name not in before]
    for stage in ("sample", "decode", "transcribe", "embed", "pitch"):
        assert 0.07 < new.count(stage) / sum(n.stage == stage for n in before.values()) < 0.15


def test_a_record_cannot_name_a_file_outside_its_folder(experiment):
    plan = make_plan()
    (folder := plan.experiment.store.folder(next(iter(plan.nodes)))).mkdir(parents=True)
    (folder / "done.json").write_text(json.dumps({"format": 1, "files": {"../../x": {}}}))
    with pytest.raises(InputError, match="is damaged"):
        make_plan()


def test_prompt_audio_replaces_the_recording_for_similarity_alone(experiment, tmp_path):
    before, manifest = make_plan(), tmp_path / "data" / "manifest.jsonl"
    *rows, last = read_jsonl(manifest)
    write_jsonl(manifest, [*rows, last | {"prompt_audio": "21.wav"}])
    assert new_stages(before) == {"ingest", "embed", "profile", "find_faults", "score", "table"}


def test_a_mistyped_manifest_is_not_covered_by_the_lock(experiment):
    make_plan()
    experiment.set("data.manifest", "data/manifets.jsonl")
    with pytest.raises(InputError, match="does not exist"):
        make_plan()


def test_an_artifact_of_a_later_format_is_refused(experiment):
    plan = make_plan()
    (folder := plan.experiment.store.folder(next(iter(plan.nodes)))).mkdir(parents=True)
    (folder / "done.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="later preftts"):
        make_plan()


@pytest.mark.parametrize(
    ("module", "old", "new", "changed"),
    [
        ("preference/strategies.py", "# Ties go", "# Draws go", set()),
        ("preference/strategies.py", '"""Combined ranking.', '"""Rank sums.', set()),
        ("preference/strategies.py", "1e-9", "1e-8", {"sets", "disputed", "pilot"}),
        ("text/readings/forms.py", "= 15", "= 14", CHEAP),
        ("evaluation/tables/statistics.py", "9_999", "999", {"table", "choose", "pilot"}),
        ("pipeline/stages/bases/measured.py", '"recogniser"', '"corpus"', {"score"}),
        ("sampling/sampler.py", '"sampling"', '"drawing"', set()),
        ("cli/manifests.py", "Default: standard output", "Default: the screen", set()),
    ],
)
def test_which_source_edits_change_a_stage(tmp_path, monkeypatch, module, old, new, changed):
    def forget():
        code_digest._syntax.cache_clear()
        code_digest.code_digest.cache_clear()

    def codes():
        forget()
        return {(name, stage.code()) for name, stage in STAGES.items()}

    before = codes()
    path = shutil.copytree(ROOT / "src" / "preftts", tmp_path / "preftts") / module
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    monkeypatch.setattr(code_digest, "SOURCE_ROOT", tmp_path)
    assert {name for name, _ in codes() - before} == changed
    forget()


def test_preloading_never_starts_cuda_which_would_break_forked_jobs():
    code = """
import os, torch
from preftts.pipeline.execution.launch import JOB_ENVIRONMENT
os.environ.update(JOB_ENVIRONMENT)
torch._C._cuda_getDeviceCount = torch._C._cuda_init = lambda: os._exit(3)
import preftts.pipeline.execution.preload
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_another_objective_takes_none_of_the_default_loss(experiment):
    experiment.set("arm_defaults.loss", {"beta": 0.3, "ce_weight": 2})
    experiment.set("arms.combined.loss", {"objective": "grpo"})
    arms = load_config(experiment.folder / "params.yaml").arms
    found = [(arm.loss.dpo_weight, arm.loss.ce_weight, arm.loss.beta) for arm in arms.values()]
    assert found == [(10, 2, 0.1), (1, 0, 0)]
    assert arms["combined"].reward_weights == {"cer": 1, "sim": 1, "f0_rmse": 1}


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ([{"prompt_id": "p"}] * 2, "candidates, several to a prompt"),
        ([{"system": "old"}, {"system": "new"}], "candidates, several to a prompt"),
        ([{"codes": [1]}, {"codes": [2]}], "candidates, several to a prompt"),
        ([{"label": "good"}], "clips with good and bad labels"),
        ([{"chosen": "0.wav", "rejected": "1.wav"}], "chosen and rejected clips"),
        ([{"cer": 0}, {"cer": 0.1}], None),
        ([{"prompt_id": "p"}, {"prompt_id": "p", "speaker": "high"}], None),
    ],
)
def test_candidates_in_a_manifest_are_not_taken_for_recordings(experiment, fields, kind):
    manifest, take = experiment.folder / "data/manifest.jsonl", {"text": "a a", "speaker": "low"}
    takes = [take | {"id": f"t{n}", "audio": f"{n}.wav"} | own for n, own in enumerate(fields)]
    write_jsonl(manifest, read_jsonl(manifest) + takes)
    if not kind:
        assert make_plan().nodes
        return
    with pytest.raises(InputError, match=rf"jsonl:2\d: these rows are {kind}.*`preferences`"):
        make_plan()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"text": "a held-out one"}, r"held-out text is trained on at given.jsonl:1"),
        ({"speaker": "bob"}, r"given.jsonl:1, chosen: speaker 'bob' has no row in the train split"),
        ({"speaker": None}, r"given.jsonl:1, chosen: speaker None has no row in the train split"),
    ],
)
def test_a_preferences_file_is_checked_against_the_data(experiment, row, message):
    held_out = read_jsonl(experiment.folder / "data/manifest.jsonl")[-1]["text"]
    pair = {"text": "a a", "speaker": "low", "chosen": [1], "rejected": [2]} | row
    write_jsonl(
        experiment.folder / "given.jsonl", [pair | ({"text": held_out} if "text" in row else {})]
    )
    experiment.set("arms.mpo.preferences", "given.jsonl")
    with pytest.raises(InputError, match=message):
        make_plan()


def test_a_preference_files_audio_is_private_even_beside_a_generated_corpus(experiment):
    experiment.set("data", {"demo": {"voices": ["en_US-john-medium"], "sentences": {"train": 2}}})
    assert not load_config(experiment.folder / "params.yaml").has_own_audio
    experiment.set("arms.mpo.preferences", "given.jsonl")
    assert load_config(experiment.folder / "params.yaml").has_own_audio

import json
import re
import shutil

import pytest
from toy import ROOT, Experiment


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Where a wheel is installed, whose source has gone."""
    tmp_path = tmp_path_factory.mktemp("wheel")
    source, site = tmp_path / "source", tmp_path / "site"
    ignored = shutil.ignore_patterns(".venv", ".git", "*cache", "results", "an4", "*.egg-info")
    shutil.copytree(ROOT, source, symlinks=True, ignore=ignored)
    Experiment(tmp_path).run(f"pip install --no-deps --no-build-isolation -t {site} {source}")
    shutil.rmtree(source)
    return site


def test_the_example_runs_the_loop_from_the_wheel(site, tmp_path):
    shutil.copy(ROOT / "examples" / "loop.py", tmp_path)
    output = Experiment(tmp_path).run(f"PYTHONPATH={site} python loop.py")
    before, after = (
        float(re.search(rf"\| {row} +\| ([\d.]+)", output)[1]) for row in ("before", "after")
    )
    assert after < before


def test_an_installed_wheel_builds_the_smoke_tables_of_both_papers(site, tmp_path):
    experiment = Experiment(tmp_path)
    output = experiment.run(
        f"export PYTHONPATH={site} && python -c 'import preftts; print(preftts.__file__)' && "
        "preftts init . --preset smoke && snakemake --cores 2 table1 table2 nv_table3 report"
    )
    assert output.startswith(str(site))
    assert "Why prompts were dropped" in (tmp_path / "results/report/page-3.html").read_text()
    assert "| prosody_only " in output

    table = json.loads(experiment.table())
    arms = ["sft", "cer_only", "sim_only", "prosody_only", "combined", "mpo", "recordings"]
    assert list(table) == arms
    for row in table.values():
        for metric in ("cer", "sim", "f0_rmse"):
            assert row[metric]["low"] <= row[metric]["mean"] <= row[metric]["high"]
            assert 0 < row[metric]["p"] <= 1
    assert table["recordings"]["cer"]["mean"] < 0.15 < table["sft"]["cer"]["mean"]
    assert table["mpo"] != table["sft"]

    weights = json.loads(experiment.table("nv_table3"))
    assert list(weights) == ["base", "sft", "wnv_1", "wnv_5", "wnv_10"]
    assert list(weights["base"]) == [
        "nv_cer",
        "pcer",
        "cer",
        "broken",
        "rate",
        "silence",
        "f0_spread",
    ]

    steps = [f"{arm}_ce_step_{step}" for arm in ("without", "with") for step in (3, 6)]
    assert list(json.loads(experiment.table("table1"))) == ["sft", *steps]
    published = {path.name for path in (tmp_path / "results" / "tables").glob("table1.*")}
    assert published == {f"table1.{suffix}" for suffix in ("json", "csv", "md", "tex", "png")}

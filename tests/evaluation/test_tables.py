import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from preftts.evaluation.tables import render
from preftts.evaluation.tables.papers import PAPER_TABLES
from preftts.evaluation.tables.statistics import estimate, sign_flip_p
from preftts.evaluation.tables.table import Summary, build_table


def scores(cers, f0s, broken=(None, None, None, None)):
    return pd.DataFrame({"prompt_id": list("aabc"), "cer": cers, "f0_rmse": f0s, "broken": broken})


@pytest.fixture(scope="module")
def table():
    arms = {
        "sft": scores([0.2, 0.4, 0.3, 0.6], [0.2, 0.2, 0.4, None], [None, None, None, "empty"]),
        "cer_only": scores([0.1, 0.3, 0.2, 0.5], [0.1, 0.1, 0.3, None])[::-1],
    }
    return build_table(arms, ["cer", "f0_rmse", "broken"])


def test_paired_results_agree_with_the_t_test_on_normal_data():
    rng = np.random.default_rng(0)
    baseline = rng.normal(0, 10, 400)  # pairing must cancel this spread
    values = baseline + rng.normal(0.1, 1, 400)
    found, expected = estimate(values, baseline), stats.ttest_rel(values, baseline)
    assert (found.change.low, found.change.high) == pytest.approx(
        expected.confidence_interval(), abs=0.006
    )
    assert found.p == pytest.approx(expected.pvalue, abs=0.015)


def test_p_is_exact_for_few_prompts():
    assert sign_flip_p(np.array([1.0, 2.0, 3.0])) == 2 / 8
    assert sign_flip_p(np.zeros(3)) == 1


def test_prompts_weigh_alike_and_pair_by_id(table):
    assert table.rows["sft"]["cer"].value.mean == pytest.approx((0.3 + 0.3 + 0.6) / 3)
    change = table.rows["cer_only"]["cer"].change
    assert (change.low, change.high) == pytest.approx((-0.1, -0.1))
    assert table.rows["sft"]["broken"].value.mean == pytest.approx(1 / 3)
    assert table.rows["sft"]["f0_rmse"].value.mean == pytest.approx(0.3)
    assert table.unmeasured == {"f0_rmse": 1}


def test_rates_are_fractions_in_data_and_percent_on_the_page(table):
    paper = PAPER_TABLES["mpo_table2"]
    cell = json.loads(render.as_json(table))["sft"]["cer"]
    assert cell == {"mean": 0.4, "low": 0.3, "high": 0.6, "p": 1}
    assert "sft,cer,0.4,0.3,0.6,1.0,0.0,0.0,0.0,0.0472" in render.as_csv(table, paper)
    page = render.as_markdown(Summary(table, []), "t", paper, {})
    assert all(
        text in page for text in ("40.00 [30.00, 60.00]", "-10.00 [", "4.72", "1 prompts are left")
    )
    assert all(text in render.as_latex(table) for text in (r"cer\_only", r"CER \%"))


def test_a_metric_may_be_asked_of_fewer_prompts():
    arms = {"sft": scores([0.2, 0.4, 0.5, 9.0], [0.2, 0.2, 0.4, 0.9])}
    table = build_table(arms, ["cer", "f0_rmse"], {"cer": {"a", "b"}})
    assert [cell.value.mean for cell in table.rows["sft"].values()] == pytest.approx([0.4, 0.5])
    assert not table.unmeasured
    assert "over 3 prompts (cer over 2)" in render.as_markdown(Summary(table, []), "t", None, {})

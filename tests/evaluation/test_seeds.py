import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from preftts.evaluation.tables.render import as_json, as_markdown
from preftts.evaluation.tables.statistics import estimate, holm
from preftts.evaluation.tables.table import SEED, Summary, build_table


def test_holm_by_hand():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.6]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])


def test_where_prompts_agree_it_is_a_t_test_over_seeds():
    one, other = np.array([0.1, 0.2, 0.4]), np.array([0.5, 0.55, 0.7, 0.9])
    found = estimate(*(np.tile(seeds[:, None], 50) for seeds in (one, other)))
    welch = stats.ttest_ind(one, other, equal_var=False)
    assert (found.p, found.change.low, found.change.high) == pytest.approx(
        (welch.pvalue, *welch.confidence_interval())
    )


def test_where_seeds_agree_it_is_a_t_test_over_prompts():
    own, start = np.random.default_rng(0).random((2, 20))
    assert estimate(np.tile(own, (3, 1)), start).p == pytest.approx(
        stats.ttest_rel(own, start).pvalue
    )


def test_a_table_has_each_seed_and_corrects_its_contrasts_with_its_other_tests():
    rng = np.random.default_rng(0)

    def runs(*means):
        rows = {"prompt_id": range(30), "broken": None}
        return pd.concat(
            pd.DataFrame(
                rows | {SEED: seed, "cer": mean + rng.permutation(np.linspace(-0.1, 0.1, 30))}
            )
            for seed, mean in enumerate(means)
        )

    scores = {"sft": runs(0.5), "a": runs(0.3, 0.32, 0.34), "b": runs(0.2, 0.4, 0.3)}
    table = build_table(scores, ["cer", "broken"], contrasts=[("b", "a")])
    assert json.loads(as_json(table))["b"]["cer"]["seeds"] == [0.2, 0.4, 0.3]
    tests = [table.rows["a"]["cer"], table.rows["b"]["cer"], table.contrasts[0].cells["cer"]]
    assert [cell.holm_p for cell in tests] == holm([cell.p for cell in tests])
    assert tests[0].holm_p < 0.05 < tests[1].p
    assert table.rows["a"]["broken"].holm_p is None
    assert "| b against a | -2.00 " in as_markdown(Summary(table, []), "t", None, {})

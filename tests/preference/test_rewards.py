import pytest
from hypothesis import given
from hypothesis import strategies as st

import preftts
from preftts.preference.groups import Group, Member
from preftts.preference.rewards import advantages, group_rewards, most_disputed
from preftts.scoring.metrics.built_in import CER, SIM


def members(cers, sims, broken=()):
    return [
        Member(str(n), "p", {"cer": cer, "sim": sim}, "drone" if n in broken else None)
        for n, (cer, sim) in enumerate(zip(cers, sims, strict=True))
    ]


def advantages_of(group, sim_weight=1):
    return advantages(group, group_rewards(group, [CER, SIM]), {"cer": 3, "sim": sim_weight})


def test_each_reward_is_standardised_before_it_is_weighted():
    found = advantages_of(members([0, 0.2, 0.4], [0.5, 0.9, 0.7]))
    assert found == pytest.approx([(3 - 1) / 4, (0 + 1) / 4, (-3 + 0) / 4], abs=1e-3)


def test_a_light_reward_stays_light_when_the_others_tie_or_cannot_be_measured():
    assert advantages_of(members([0.1] * 3, [0.5, 0.9, 0.7])) == pytest.approx(
        [-0.25, 0.25, 0], abs=1e-3
    )
    assert advantages_of(members([0.1] * 3, [None] * 3)) == [0] * 3


@given(st.lists(st.tuples(st.floats(0, 3), st.floats(0, 1)), min_size=2, max_size=8))
def test_a_broken_candidate_is_the_worst_however_well_it_scores(scores):
    cers, sims = zip((0.0, 1.0), *scores, strict=True)
    worst, *others = advantages_of(members(cers, sims, broken=[0]))
    assert worst < min(0, *others)
    assert advantages_of(members(cers, sims, broken=range(9))) == [0] * len(cers)


def test_prompts_whose_candidates_agree_are_never_disputed():
    cers = {"a": [0, 0], "b": [0, 0.1], "c": [0.5, 0.5], "d": [0, 0.4]}
    groups = [Group(name, members(own, [1, 1])) for name, own in cers.items()]
    assert [most_disputed(groups, CER, share) for share in (0.25, 1)] == [["d"], ["d", "b"]]


@pytest.mark.parametrize(
    ("metric", "gate", "chosen"),
    [("mos:higher", 3, "b"), ("mos:lower", 2, "a"), ("mos:higher", -1, "a")],
)
def test_any_metric_gates_any_strategy(metric, gate, chosen):
    rows = [
        {"id": name, "prompt_id": "p", "sim": sim, "mos": mos}
        for name, sim, mos in (("a", 0.9, 2), ("b", 0.7, 3), ("c", 0.1, 4))
    ]
    for strategy in ("single", "combined"):
        (found,) = preftts.pairs(rows, strategy, "sim", gate_metric=metric, gate=gate)
        assert found["chosen"] == [chosen]
    with pytest.raises(preftts.InputError, match=r"highest mos: most 4\.000.*the gate is 5"):
        preftts.pairs(rows, "single", "sim", gate_metric="mos:higher", gate=5)

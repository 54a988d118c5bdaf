import pytest
from hypothesis import given
from hypothesis import strategies as st

import preftts
from preftts.common.errors import InputError
from preftts.preference import sets
from preftts.preference.groups import Group, Member, grouped
from preftts.preference.rule import MPO_AXES, PairRule
from preftts.preference.scored_rows import parse_member
from preftts.preference.strategies import Dropped, build_set
from preftts.scoring.faults.names import FAULTS

MPO, COMBINED = PairRule(), PairRule("combined")


def group(broken="", prompt="p", **scores):
    """Candidates given as name=(cer, sim, f0_rmse)."""
    return [
        Member(
            name,
            prompt,
            dict(zip(MPO_AXES, values, strict=True)),
            "truncated" if name in broken else None,
        )
        for name, values in scores.items()
    ]


def select(members, *arguments, **options):
    return sets.select(grouped(members), *arguments, **options)


def sides(candidates, rule=MPO):
    found = build_set(Group("p", candidates), rule)
    return found if isinstance(found, Dropped) else ("".join(found.chosen), "".join(found.rejected))


def test_each_axis_adds_its_best_eligible_and_its_worst():
    candidates = group(
        a=(0, 0.6, 0.3), b=(0, 0.8, 0.3), c=(0, 0.6, 0.1),
        d=(0.5, 0.9, 0.05), e=(0.1, 0.3, 0.3), f=(0.1, 0.6, 0.6),
    )  # fmt: skip
    assert sides(candidates) == ("abc", "def")


def test_a_preferred_candidate_yields_to_the_next_worst():
    candidates = group(a=(0, 0.9, 0.6), b=(0, 0.7, 0.1), c=(0, 0.5, 0.2), d=(0, 0.6, 0.4))
    assert sides(candidates) == ("ab", "cd")


def test_the_next_worst_must_reach_the_margin_too():
    candidates = group(a=(0, 0.9, 0.6), b=(0, 0.7, 0.1), c=(0, 0.5, 0.15))
    assert sides(candidates) == ("a", "c")


def test_an_axis_without_a_gap_protects_nobody():
    assert sides(group(a=(0, 0.5, 0.2), b=(0, 0.8, 0.2))) == ("b", "a")


def test_a_gap_equal_to_the_margin_counts():
    assert sides(group(a=(0, 0.3, 0.2), b=(0, 0.2, 0.2))) == ("a", "b")
    assert sides(group(a=(0, 0.3, 0.2), b=(0, 0.201, 0.2))) == Dropped.MARGIN


def test_a_single_metric_keeps_its_own_constraint_alone():
    candidates = group(a=(0.2, 0.9, 0.2), b=(0.4, 0.5, 0.25))
    assert sides(candidates, PairRule("single", ("sim",))) == ("a", "b")
    assert sides(candidates, PairRule("single", ("cer",))) == Dropped.GATE
    assert sides(candidates, PairRule("single", ("f0_rmse",))) == Dropped.MARGIN


def test_combined_pairs_the_extremes_of_the_rank_sum():
    # Rank sums: a 0+3+1, b 1+0+2, c 2+1+0 with b first by id, d 3+2+3.
    candidates = group(a=(0.1, 0.5, 0.2), b=(0.2, 0.8, 0.3), c=(0.3, 0.7, 0.1), d=(0.4, 0.6, 0.4))
    assert sides(candidates, COMBINED) == ("b", "d")


@pytest.mark.parametrize("rule", [MPO, COMBINED, PairRule("single", ("sim",))])
def test_broken_candidates_are_only_ever_rejected(rule):
    candidates = group("ac", a=(0, 0.99, 0.01), b=(0, 0.7, 0.2), c=(1, 0, 1))
    assert sides(candidates, rule) == ("b", "c")
    assert sides(candidates[::2], rule) == Dropped.ALL_BROKEN


@pytest.mark.parametrize("strategy", ["mpo", "combined", "pareto", "single"])
@pytest.mark.parametrize("scores", [(0, 0.7, 0.2), (0, 0.9, 0.1)], ids=["tied", "better"])
def test_a_broken_candidate_is_the_worst_whatever_its_scores(strategy, scores):
    rule = PairRule(strategy, MPO_AXES[: 1 if strategy == "single" else 3])
    assert sides(group("a", a=scores, b=(0, 0.7, 0.2), c=(0, 0.7, 0.2)), rule) == ("b", "a")


def test_mpo_rejects_a_broken_candidate_beside_the_worst_by_score():
    candidates = group("a", a=(0, 0.7, 0.2), b=(0, 0.7, 0.2), c=(0.5, 0.7, 0.2))
    assert sides(candidates) == ("b", "ac")
    assert sides(candidates, PairRule("single", ("cer",))) == ("b", "a")


@pytest.mark.parametrize(
    ("fields", "counted", "expected"),
    [
        ({"broken": "clipped"}, FAULTS, "clipped"),
        ({"broken": "clipped"}, (), None),
        ({"broken": "clipped", "faults": ["clipped", "cut_off"]}, ("cut_off",), "cut_off"),
        ({"broken": "clipped", "truncated": True}, (), "truncated"),
        ({"broken": "unvoiced"}, (), "unvoiced"),
        ({"broken": None, "faults": ["clipped"]}, FAULTS, None),  # the user has overruled it
    ],
)
def test_a_rule_says_which_faults_count(fields, counted, expected):
    rule = PairRule("single", ("cer",), faults=counted)
    assert parse_member({"id": "a", "prompt_id": "p", "cer": 0} | fields, rule).broken == expected


def test_every_prompt_is_accounted_for():
    selection = select(
        group(prompt="good", a=(0, 0.8, None), b=(0.2, 0.8, None))
        + group(prompt="unknown name", a=(0.1, 0.8, 0.1), b=(0.3, 0.5, 0.5))
        + group(prompt="alike", **dict.fromkeys("abcdefgh", (0, 0.8, 0.1))),
        MPO,
    )
    assert [found.prompt_id for found in selection.sets] == ["good"]
    assert selection.dropped == {Dropped.GATE: 1, Dropped.TIED: 1}
    assert selection.unmeasured == {"f0_rmse": 1}


def test_too_few_sets_shows_the_spread_beside_the_margins():
    with pytest.raises(InputError, match=r"sim within a prompt: median 0\.040.*margin is 0\.1"):
        select(group(a=(0, 0.84, 0.1), b=(0, 0.8, 0.1)), MPO)


def test_an_account_of_cut_candidates_points_to_the_cap():
    with pytest.raises(InputError, match=r"2 of 2 candidates are truncated\.\n.*max_tokens"):
        select(group("ab", a=(0, 0.9, 0.1), b=(0, 0.5, 0.1)), MPO)


levels = st.sampled_from([0, 0.05, 0.1, 0.3])
rules = st.sampled_from(
    [
        MPO,
        COMBINED,
        PairRule(gate=0.05, margins=dict.fromkeys(MPO_AXES, 0)),
        PairRule("single", ("cer",)),
    ]
)


@given(st.lists(st.tuples(levels, levels, levels), min_size=1, max_size=8), rules, st.data())
def test_sets_are_disjoint_gated_and_blind_to_row_order(scores, rule, data):
    candidates = group("c", **dict(zip("abcdefgh", scores, strict=False)))
    found = build_set(Group("p", candidates), rule)
    assert build_set(Group("p", data.draw(st.permutations(candidates))), rule) == found
    if not isinstance(found, Dropped):
        assert not set(found.chosen) & {*found.rejected, "c"}
        assert "c" in found.rejected or len(scores) < 3
        cers = [c.scores["cer"] for c in candidates if c.id in found.chosen]
        assert not rule.is_gated or max(cers) <= rule.gate


def test_eight_identical_candidates_give_no_pair_and_a_counted_reason():
    tied = group(**dict.fromkeys("abcdefgh", (0, 0.7, 0.2)))
    assert select(tied, MPO, min_sets=0).dropped == {Dropped.TIED: 1}


def test_a_name_that_the_recogniser_never_gets_drops_its_prompt_and_says_so():
    heard = {"a": "try zorblacks today", "b": "try sore blacks today"}
    rates = {
        name: (preftts.cer("Try Zorblax today", text), 0.7, 0.2) for name, text in heard.items()
    }
    assert "1 dropped: no candidate passes the CER gate" in select(group(**rates), MPO, 0).summary()


def test_pareto_pairs_by_hand():
    def pair(**points):
        scored = [
            Member(name, "p", dict(zip(("cer", "sim"), point, strict=True)))
            for name, point in points.items()
        ]
        found = build_set(Group("p", scored), PairRule("pareto", ("cer", "sim")))
        return found if isinstance(found, Dropped) else (*found.chosen, *found.rejected)

    # `b` has the highest CER, but wins on similarity; `d` stands a front behind `c`.
    assert pair(a=(0, 0.8), b=(0.9, 0.9), c=(0.1, 0.7), d=(0.2, 0.6), e=(0, 0.7)) == ("a", "d")
    assert pair(a=(0, 0.8), b=(0.9, 0.9)) == Dropped.UNDOMINATED
    assert pair(a=(0.1, 0.8), b=(0.9, 0.1)) == Dropped.GATE

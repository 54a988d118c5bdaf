import pytest

from preftts.preference.groups import Group
from preftts.preference.rule import PairRule
from preftts.preference.scored_rows import parse_member
from preftts.preference.strategies import Dropped, build_set

ORIGINS = {"gt": "recording", "plain": "untagged"}


def pair(rates, broken=(), metric="nv_cer", quality=None, **options):
    rule = PairRule("single", (metric,), **options)
    rows = [
        {"id": name, "prompt_id": "p", "nv_cer": rate, "origin": ORIGINS.get(name)}
        | {"broken": name in broken, rule.quality: (quality or {}).get(name)}
        for name, rate in rates.items()
    ]
    found, reverse = (
        build_set(Group("p", [parse_member(r, rule) for r in o]), rule) for o in (rows, rows[::-1])
    )
    assert found == reverse
    return found if isinstance(found, Dropped) else (*found.chosen, *found.rejected)


RATES = {"a": 0.3, "b": 0.1, "z": 0.5, "gt": 0.0, "plain": 0.2}


@pytest.mark.parametrize(
    ("options", "change", "expected"),
    [
        ({}, {"plain": 0.9}, ("b", "z")),
        ({}, {"a": 0.1, "z": 0.1}, Dropped.TIED),
        ({"chosen": "recording"}, {}, ("gt", "z")),
        ({"chosen": "recording"}, {"gt": 0.9}, ("gt", "z")),
        ({"chosen": "hybrid"}, {}, ("gt", "z")),
        ({"chosen": "hybrid"}, {"gt": 0.1}, ("b", "z")),
        ({"chosen": "hybrid"}, {"gt": 0.05, "z": 0.05}, ("z", "a")),
        ({"chosen": "hybrid"}, {"gt": 0.9}, ("b", "z")),
        ({"rejected": "untagged"}, {}, ("b", "plain")),
        ({"rejected": "untagged"}, {"plain": 0.1}, Dropped.MARGIN),
    ],
)
def test_pair_constructions(options, change, expected):
    assert pair(RATES | change, **options) == expected


def test_a_missing_side_is_a_counted_reason():
    assert pair({"a": 0, "b": 1}, chosen="recording") == Dropped.NO_RECORDING
    assert pair({"a": 0, "b": 1}, rejected="untagged") == Dropped.NO_UNTAGGED


def test_a_broken_candidate_is_never_preferred():
    assert pair(RATES, broken=["b"]) == ("a", "b")
    assert pair(RATES, broken=["gt"], chosen="hybrid") == ("b", "z")


def test_the_composite_takes_a_tenth_off_for_each_point_of_quality():
    rule = PairRule("single", ("composite",), quality="utmos")
    scored = parse_member({"id": "a", "prompt_id": "p", "nv_cer": 0.25, "utmos": 3.0}, rule)
    assert scored.scores["composite"] == pytest.approx(0.25 - 0.4 * (3 - 1) / 4)
    rates = {"a": 0.1, "b": 0.15}
    assert pair(rates, metric="composite", quality={"a": 2.0, "b": 2.6}) == ("b", "a")
    assert pair(rates, metric="composite", quality={"a": 2.0, "b": 2.4}) == ("a", "b")


def test_a_pinyin_gate_lets_homophones_through():
    rows = [
        {"id": "a", "prompt_id": "p", "cer": 0.2, "pinyin_cer": 0},
        {"id": "b", "prompt_id": "p", "cer": 0.5, "pinyin_cer": 0.5},
    ]
    strict, lenient = (PairRule("mpo", ("cer",), gate_metric=m) for m in ("cer", "pinyin_cer"))
    assert (
        build_set(Group("p", [parse_member(row, strict) for row in rows]), strict) == Dropped.GATE
    )
    assert build_set(Group("p", [parse_member(row, lenient) for row in rows]), lenient).chosen == [
        "a"
    ]

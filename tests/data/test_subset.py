from hypothesis import given
from hypothesis import strategies as st

from preftts.data.subset import rare_tags_first, select_hours

TAGS = (
    {f"breath{n}": ["breathing"] for n in range(50)}
    | {f"laugh{n}": ["laughter"] for n in range(10)}
    | {"cry0": ["crying"], "cry1": ["crying"], "plain": []}
)


def test_rare_tags_are_taken_whole_and_common_ones_share_the_rest():
    ids = select_hours(TAGS, dict.fromkeys(TAGS, 360.0), hours=1.2)
    kinds = sorted(name.rstrip("0123456789") for name in ids)
    assert kinds == ["breath"] * 5 + ["cry"] * 2 + ["laugh"] * 5


def test_untagged_rows_come_last_and_a_large_budget_takes_everything():
    ids = select_hours(TAGS, dict.fromkeys(TAGS, 1.0), hours=9)
    assert (len(ids), ids[-1]) == (len(TAGS), "plain")


@given(st.dictionaries(st.text("abc", max_size=3), st.lists(st.sampled_from("xyz"), max_size=3)))
def test_every_row_comes_once_whatever_their_order(tags):
    order = list(rare_tags_first(tags))
    assert sorted(order) == sorted(tags)
    assert order == list(rare_tags_first(dict(reversed(tags.items()))))

import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st

from preftts.text.alignment import Errors, align, carry

tokens = st.lists(st.sampled_from(["a", "b", "ni3", "[laughter]", "[sigh]"]), max_size=6)


def every_alignment(reference, hypothesis, cost):
    """The cost of each way to edit one into the other."""
    if not reference and not hypothesis:
        yield 0
    for said, heard in ((1, 0), (0, 1), (1, 1)):
        if len(reference) >= said and len(hypothesis) >= heard:
            pair = reference[:said] + hypothesis[:heard]
            first = 0 if pair == [pair[0]] * 2 else max(map(cost, pair))
            for rest in every_alignment(reference[said:], hypothesis[heard:], cost):
                yield first + rest


@given(tokens, tokens, st.sampled_from([0.25, 1, 1.5, 5, 10]))
def test_edits_are_the_cheapest_of_all_alignments(reference, hypothesis, w_nv):
    def cost(token):
        return w_nv if token in ("[laughter]", "[sigh]") else 1

    cheapest = min(every_alignment(reference, hypothesis, cost))
    assert align(reference, hypothesis, w_nv) == Errors(cheapest, sum(map(cost, reference)))


@given(tokens.filter(bool), tokens, st.sampled_from([1, 1 + 1e-9]))
def test_at_weight_one_the_rate_is_jiwers(reference, hypothesis, w_nv):
    expected = jiwer.wer(" ".join(reference), " ".join(hypothesis))
    assert align(reference, hypothesis, w_nv).rate == pytest.approx(expected)


@given(st.text("abc", max_size=12), st.text("abc", max_size=12))
def test_carried_places_keep_their_order(source, target):
    places = carry(range(len(source) + 1), source, target)
    assert places == sorted(places)
    assert places[-1] == len(target)
    assert carry(range(len(source) + 1), source, source) == list(range(len(source) + 1))

from preftts.data.records import SPLITS
from preftts.from_scratch.corpus.sentences import sentences


def test_splits_share_no_sentence_and_grow_at_the_end():
    drawn = [text for split in SPLITS for text in sentences(split, 3000)]
    assert len(set(drawn)) == 3000 * len(SPLITS)
    assert sentences("dev", 50) == sentences("dev", 80)[:50]

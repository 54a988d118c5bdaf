from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from preftts.common.errors import InputError
from preftts.data.records import Prompt, Utterance
from preftts.data.sources import Source
from preftts.data.voices import assign_voices, speaker_donors


def rows(*clips):
    """From (speaker, text)."""
    return [
        Utterance(Prompt(str(n), text, speaker), f"m:{n}", Source(Path(f"{speaker}{n}.wav")))
        for n, (speaker, text) in enumerate(clips)
    ]


clips = st.lists(
    st.tuples(st.sampled_from("xy"), st.sampled_from(["a", "A!", "b", "c"])), max_size=8
)


@given(clips, clips)
def test_a_voice_is_the_speakers_says_something_else_and_outlasts_appended_rows(first, more):
    before, after = speaker_donors(rows(*first)), speaker_donors(rows(*first, *more))
    assert before.items() <= after.items()
    for row in rows(*first):
        others = [text for speaker, text in first if speaker == row.prompt.speaker]
        if donor := before.get(row.prompt.id):
            assert donor.prompt.speaker == row.prompt.speaker
            assert donor.prompt.text[0].lower() != row.prompt.text[0].lower()
        else:
            assert len({text[0].lower() for text in others}) == 1


def test_a_text_alone_gets_a_voice_and_gives_none():
    first, text, last = rows(("x", "a"), ("x", "b"), ("x", "c"))
    donors = speaker_donors([first, replace(text, audio=None), last])
    assert donors == {"0": last, "1": first, "2": first}


def test_a_row_without_a_donor_needs_a_pool_unless_it_is_only_trained_on():
    lonely, pool = rows((None, "a")), rows(("p", "A."), ("p", "Slowly<|endofprompt|>b"))
    with pytest.raises(InputError, match="m:0: no other clip"):
        assign_voices(lonely, [], needed=True)
    assert assign_voices(lonely, pool, needed=False) == (lonely, {})
    (row,), voices = assign_voices(lonely, pool, needed=True)
    assert (row.prompt_audio.file.name, voices["0"]["text"], voices["0"]["speaker"]) == (
        "p1.wav",
        "b",
        None,
    )

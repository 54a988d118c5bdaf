import json
import subprocess
import sys

import numpy as np
import pytest
import spoiling
from builders import RATE, preftts, read_jsonl, silence, vowels, write_jsonl
from hypothesis import given, settings
from hypothesis import strategies as st
from spoiling import HARMLESS, SPOILERS, appended, at_tempo, inserted, joined, noise, zeros

from preftts.data.audio import Waveform, read_audio
from preftts.from_scratch.corpus.sounds import SOUNDS, Throat, make_sound
from preftts.scoring.faults.activity import Activity
from preftts.scoring.faults.detectors import Reading, find_faults
from preftts.scoring.faults.inspection import guard_values
from preftts.scoring.faults.profiles import Profile, measure_profile
from preftts.scoring.faults.script import read_script

NAMES = {
    "3 s of zeros before": "leading_silence",
    "3 s of room noise after": "trailing_silence",
    "3.5 s of room noise inside": "long_pause",
    "1.5 s of buzz": "drone",
    "1.5 s of hiss inside": "drone",
    "last 0.4 s three more times": "repeated",
    "said twice": "repeated",
    "said again, faster": "extra_sound",
    "2 s of babble after": "extra_sound",
    "2 s of babble inside": "extra_sound",
    "cut in a vowel": "cut_off",
    "cut, then zeros": "cut_off",
    "clipped by 14 dB": "clipped",
    "clipped, then turned down": "clipped",
    "peak at -40 dB": "faint",
}


def activity(clip):
    return clip and Activity(measure_profile(clip))


def faults(clip, text, recording=None, voice=None):
    script = read_script(text, None)
    return find_faults(Reading(activity(clip), script, activity(recording), activity(voice)))


@pytest.fixture(scope="module")
def pairs(speech):
    """Piper's clips, each with its text and the recording of it."""
    folder = speech / "ljspeech"
    return [
        (
            read_audio(folder / row["audio"]),
            row["text"],
            read_audio(folder / row["reference_audio"]),
        )
        for row in read_jsonl(folder / "scored.jsonl")
    ]


@pytest.fixture(scope="module", params=["piper", "aishell", "librispeech"])
def spoken(request, speech, pairs):
    if request.param == "piper":
        return pairs[7]
    rows = read_jsonl(speech / request.param / "manifest.jsonl")
    rows = [row for row in rows if row["speaker"] != "1688"]  # these end in a knock, not in speech
    row = min(rows, key=lambda row: abs(read_script(row["text"], None).syllables - 10))
    clip = read_audio(speech / request.param / row["audio"])
    return clip, row["text"], at_tempo(clip, 1.2)


@pytest.mark.parametrize("kind", SPOILERS)
def test_each_fault_is_named_with_a_recording_and_without(kind, spoken):
    clip, text, recording = spoken
    spoilt = SPOILERS[kind](clip)
    assert NAMES[kind] in faults(spoilt, text, recording)
    # Without a recording, syllables that run together in the text can hide a few added ones.
    runs_together = activity(clip).syllables < 0.75 * read_script(text, None).syllables
    if not (runs_together and NAMES[kind] == "extra_sound"):
        assert NAMES[kind] in faults(spoilt, text)


@pytest.mark.parametrize("kind", HARMLESS)
def test_another_level_tempo_or_room_is_no_fault(kind, spoken):
    clip, text, recording = spoken
    changed = HARMLESS[kind](clip)
    assert faults(changed, text, recording) == faults(changed, text) == []


@pytest.mark.parametrize("corpus", ["aishell", "librispeech"])
def test_real_recordings_are_sound(speech, corpus):
    rows = read_jsonl(speech / corpus / "manifest.jsonl")
    assert [
        r["id"] for r in rows if faults(read_audio(speech / corpus / r["audio"]), r["text"])
    ] == []


def test_synthetic_and_real_readings_of_a_text_accept_each_other(pairs):
    for clip, text, recording in pairs:
        assert faults(clip, text, recording) == faults(recording, text, clip) == []


def test_a_recording_shows_what_a_long_text_hides(pairs):
    clip, text, recording = pairs[2]
    assert faults(appended(clip, spoiling.babble(clip, 1.5)), text, recording) == ["extra_sound"]
    stopped = joined(clip, clip.samples[: -int(1.2 * clip.rate)], noise(clip, 0.2, -50))
    assert faults(stopped, text, recording) == ["cut_off"]


def test_a_recording_of_another_text_is_no_evidence(pairs):
    clip, text, _ = pairs[3]
    assert faults(clip, text, pairs[5][2]) == []


@pytest.mark.parametrize("mark", ["...", "\u2026", " \u2014", " -", ".", "?"])
def test_a_written_break_allows_a_long_pause_but_not_any(pairs, mark):
    clip, text, recording = pairs[1]
    broken = text.replace("being", f"being{mark}")
    paused, stalled = (inserted(clip, zeros(clip, seconds)) for seconds in (2.4, 4))
    assert faults(paused, broken) == faults(paused, broken, recording) == []
    assert faults(paused, text) == faults(stalled, broken) == ["long_pause"]


@pytest.mark.parametrize("tag", SOUNDS)
def test_a_tagged_sound_is_no_fault(pairs, tag):
    clip, text, recording = pairs[7]
    throat = Throat(220, clip.rate, np.random.default_rng(0))
    sounds = (clip.samples.std() * make_sound(tag, throat) for _ in range(2))
    longer = joined(clip, clip.samples, *sounds)
    assert faults(longer, f"{text} [{tag}]") == faults(longer, f"{text} [{tag}]", recording) == []


def test_a_laugh_needs_its_tag(pairs):
    clip, text, _ = pairs[7]
    throat = Throat(220, clip.rate, np.random.default_rng(0))
    laugh = np.concatenate([clip.samples.std() * make_sound("laughter", throat) for _ in range(3)])
    assert faults(appended(clip, laugh), f"{text} [laughter]") == []
    assert "extra_sound" in faults(appended(clip, laugh), text)


def test_a_text_may_repeat_itself(pairs):
    clip, text, _ = pairs[7]
    assert faults(appended(clip, clip.samples), f"{text} {text}") == []


def test_the_level_is_judged_against_the_voice(pairs):
    clip, text, _ = pairs[7]
    voice = pairs[1][2]
    soft, faint = (joined(clip, clip.samples * gain) for gain in (0.05, 0.01))
    assert (faults(soft, text), faults(soft, text, voice=voice)) == ([], ["faint"])
    assert faults(faint, text, voice=joined(voice, voice.samples * 0.02)) == []
    assert faults(clip, text, voice=silence(1)) == []


def test_only_the_sound_clip_of_each_case_is_chosen(speech, tmp_path):
    subprocess.run([sys.executable, speech.parent / "cases/faulty_clips.py", tmp_path], check=True)
    # A recogniser hears the text in all of them.
    rows = [row | {"transcript": row["text"]} for row in read_jsonl(tmp_path / "candidates.jsonl")]
    manifest, out = write_jsonl(tmp_path / "heard.jsonl", rows), tmp_path / "scores.jsonl"
    result = preftts("score", manifest, "--metrics", "cer,rate,silence,f0_spread", "--out", out)
    assert result.returncode == 0, result.stderr
    scored = read_jsonl(out)
    sound = [row["id"] for row in scored if row["id"].endswith("sound")]
    assert [row["id"] for row in scored if not row["broken"]] == sound
    assert all(3 < row["rate"] < 7 for row in scored if row["id"] in sound)
    sets = map(json.loads, preftts("pairs", out, "--metrics", "cer").stdout.splitlines())
    assert [found["chosen"] for found in sets] == [[name] for name in sound]


@pytest.mark.parametrize(
    ("text", "language", "syllables"),
    [
        ("In being comparatively modern.", "en", 10),
        ("Sad.<|endofprompt|>She smiled [laughter] a little", "en", 5),
        ("21", "en", 3),
        ("你好 OK", "zh", 3),
        ("안녕하세요", "ko", 5),
        ("Buenos días", "es", 3),
        ("Привет, мир", "ru", 3),
        ("", None, 0),
    ],
)
def test_syllables_are_estimated_from_the_spelling(text, language, syllables):
    assert read_script(text, language).syllables == syllables


def test_guards_by_hand():
    low, high = vowels("aiu", 100), vowels("eoa", 200)
    clip = joined(low, zeros(low, 1), low.samples, zeros(low, 0.8), high.samples, zeros(low, 1))
    guards = guard_values(activity(clip), read_script("one two three four five six", "en"))
    expected = {"rate": 6 / 2, "silence": 2.8 / 4, "f0_spread": np.log(2) / 2}
    assert guards == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("seconds", [0, 1])
def test_a_clip_without_sound_has_defined_guards(seconds):
    guards = guard_values(activity(silence(seconds)), read_script("hello", "en"))
    assert guards == {"rate": 0, "silence": 1, "f0_spread": 0}


@settings(max_examples=60)
@given(
    st.integers(0, 9_000),
    st.sampled_from([8_000, 11_025, RATE, 44_100]),
    st.sampled_from([0, 2e-4, 0.3, 4]),
    st.sampled_from([0, 0.5]),
)
def test_any_samples_give_finite_guards_and_the_same_verdict_once_stored(size, rate, gain, offset):
    samples = offset + gain * np.random.default_rng(size).uniform(-1, 1, size)
    profile, script = measure_profile(Waveform(np.float32(samples), rate)), read_script("a", "en")
    clip, stored = Activity(profile), Activity(Profile.from_row(profile.to_row()))
    assert np.isfinite(list(guard_values(clip, script).values())).all()
    assert find_faults(Reading(clip, script, clip)) == find_faults(Reading(stored, script, stored))

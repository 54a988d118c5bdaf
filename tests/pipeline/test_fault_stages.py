"""From stored audio to `broken`, the guards and the report that `export` prints."""

import shutil

import numpy as np
import pytest
from builders import vowels
from spoiling import joined, zeros

from preftts.data.audio import Waveform
from preftts.pipeline.job import Job
from preftts.pipeline.stage import Finished
from preftts.pipeline.stages.measuring.find_faults import FindFaults
from preftts.pipeline.stages.measuring.profile import Profile
from preftts.pipeline.stages.measuring.score import Score
from preftts.pipeline.stages.reports.choose import Choose
from preftts.pipeline.store import formats

TEXT, PROMPTS = "a i u e o", ("p", "q")


def stored(folder):
    return Finished(artifact=str(folder))


def run(node, out):
    out.mkdir()
    node.run(Job(out, out))
    return stored(out)


def profiles(folder, waveform):
    """The audio is gone by the time they are used."""
    (audio := folder / "audio").mkdir(parents=True)
    formats.write_clips(audio, [formats.StoredClip(name, name, waveform) for name in PROMPTS])
    made = run(Profile(audio=stored(audio)), folder / "profiles")
    shutil.rmtree(audio)
    return made


def scores(folder, waveform, recordings, needs_voicing=False):
    own, shard = (
        profiles(folder, waveform),
        {"prompts": stored(folder), "candidates": [], "tags": {}},
    )
    formats.write_rows(folder, "prompts", [{"id": name, "text": TEXT} for name in PROMPTS])
    heard = [{"id": name, "prompt_id": name, "transcript": TEXT} for name in PROMPTS]
    formats.write_rows(folder, "transcripts", heard)
    faults = FindFaults(
        profiles=own, reference_profiles=recordings, voice_profiles=recordings, **shard
    )
    score = Score(
        transcripts=stored(folder),
        inspections=run(faults, folder / "faults"),
        ratings=None,
        rule="standard",
        needs_voicing=needs_voicing,
        **shard,
    )
    return [run(score, folder / "scores")]


@pytest.mark.parametrize("needs_voicing", [False, True])
def test_a_whisper_is_broken_in_a_pool_that_tracks_no_pitch(tmp_path, needs_voicing):
    clip = vowels("aiueo")
    noise = np.random.default_rng(0).normal(0, 0.1, len(clip.samples)).astype(np.float32)
    rows = scores(
        tmp_path / "noise",
        Waveform(noise, clip.rate),
        profiles(tmp_path / "real", clip),
        needs_voicing,
    )
    assert (next(formats.read_rows(rows, "scores"))["broken"] == "unvoiced") == needs_voicing


def test_a_checkpoint_that_falls_silent_is_broken_has_drifted_and_is_not_chosen(tmp_path):
    clip = vowels("aiueo")
    recordings = profiles(tmp_path / "recordings", clip)
    clips = {"start": clip, "step_1": clip, "step_2": joined(clip, clip.samples, zeros(clip, 3))}
    scored = {row: scores(tmp_path / row, c, recordings) for row, c in clips.items()}
    verdicts = [next(formats.read_rows(rows, "scores"))["broken"] for rows in scored.values()]
    assert verdicts == [None, None, "trailing_silence"]
    rows = list(zip(clips, range(3), strict=True))
    out = run(
        Choose(scores=scored, rows=rows, goals=["cer"], guard="cer", guards=[]), tmp_path / "choice"
    )
    report = (out.folder / "report.md").read_text("utf-8")
    assert "`step_2` has drifted from the recordings, compared with `start`: `silence` 7" in report
    assert "`step_1` has drifted" not in report
    assert "`step_1` is chosen." in report

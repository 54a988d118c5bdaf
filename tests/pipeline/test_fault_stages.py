"""From stored audio to `broken`, the guards and the report that `export` prints."""

import shutil

from builders import vowels
from preftts.pipeline.stages.analysis import profile
from preftts.pipeline.stages.choose import choose
from preftts.pipeline.stages.score import score
from spoiling import joined, zeros

from preftts.pipeline.config.study import ComputeConfig
from preftts.pipeline.job import Job
from preftts.pipeline.store import formats

TEXT, PROMPTS = "a i u e o", ("p", "q")


def run(stage, out, params, inputs):
    out.mkdir()
    stage(Job(params, {}, inputs, out, out, ComputeConfig(), 1))
    return [out]


def profiles(folder, waveform):
    """The audio is gone by the time they are used."""
    (audio := folder / "audio").mkdir(parents=True)
    formats.write_clips(audio, [formats.Clip(name, name, waveform) for name in PROMPTS])
    made = run(profile, folder / "profiles", {}, {"audio": [audio]})
    shutil.rmtree(audio)
    return made


def scores(folder, waveform, recordings):
    inputs = {"prompts": [folder], "transcripts": [folder], "candidates": []}
    inputs |= {"profiles": profiles(folder, waveform), "reference_profiles": recordings}
    formats.write_rows(folder, "prompts", [{"id": name, "text": TEXT} for name in PROMPTS])
    heard = [{"id": name, "prompt_id": name, "transcript": TEXT} for name in PROMPTS]
    formats.write_rows(folder, "transcripts", heard)
    return run(score, folder / "scores", {"tags": {}, "rule": "standard"}, inputs)


def test_a_checkpoint_that_falls_silent_is_broken_has_drifted_and_is_not_chosen(tmp_path):
    clip = vowels("aiueo")
    recordings = profiles(tmp_path / "recordings", clip)
    clips = {"start": clip, "step_1": clip, "step_2": joined(clip, clip.samples, zeros(clip, 3))}
    scored = {f"scores:{row}": scores(tmp_path / row, c, recordings) for row, c in clips.items()}
    verdicts = [next(formats.read_rows(rows, "scores"))["broken"] for rows in scored.values()]
    assert verdicts == [None, None, "trailing_silence"]
    params = {"rows": list(zip(clips, range(3), strict=True)), "goals": ["cer"], "guard": "cer"}
    (out,) = run(choose, tmp_path / "choice", params, scored)
    report = (out / "report.md").read_text("utf-8")
    assert "`step_2` has drifted from the recordings, compared with `start`: `silence` 7" in report
    assert "`step_1` has drifted" not in report
    assert "`step_1` is chosen." in report

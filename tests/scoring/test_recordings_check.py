"""Preflight on real recordings, with a real judge."""

import pytest
from builders import read_jsonl, write_jsonl
from toy import Experiment

from preftts.scoring.asr.languages import TRUST_VARIABLE


@pytest.mark.parametrize("are_shifted", [False, True])
def test_preflight_stops_when_texts_do_not_match_their_audio(speech, tmp_path, are_shifted):
    folder = speech / "librispeech"
    rows = read_jsonl(folder / "manifest.jsonl")[:6]
    splits = ["train", "test", *["preference"] * 4]
    experiment = Experiment.create(tmp_path)
    write_jsonl(
        tmp_path / "data" / "manifest.jsonl",
        [
            {"text": rows[n - are_shifted]["text"], "audio": str(folder / row["audio"]), "split": s}
            for n, (row, s) in enumerate(zip(rows, splits, strict=True))
        ],
    )
    experiment.set("scoring.judge", "ctc:facebook/wav2vec2-base-960h")
    output = experiment.run("snakemake --cores 1 preflight", fails=are_shifted)
    assert "on 4 recordings; it hears" in output
    assert ("the recordings themselves score above 30%" in output) == are_shifted
    if are_shifted:
        trusting = f"{TRUST_VARIABLE}=1 snakemake --cores 1 preflight"
        assert "Preflight passed" in experiment.run(trusting)

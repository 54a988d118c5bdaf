"""Numbers that summarise each versioned stage's output on the toy experiment.

After raising a stage's version, record them again: `.venv/bin/python tests/stage_outputs.py`.
"""

import io
import json
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from safetensors.numpy import load_file
from toy import Experiment

from preftts.data.records import Prompt
from preftts.from_scratch.corpus.sounds import SOUNDS
from preftts.pipeline.job import Job
from preftts.pipeline.stages import STAGES
from preftts.pipeline.stages.data.corpus import Corpus

RECORDED = Path(__file__).with_suffix(".json")
TOLERANCE = 2e-3  # processors round differently


def measure(experiment):
    with tempfile.TemporaryDirectory() as folder:
        texts = {"a": "The old king.", "b": " ".join(f"[{tag}]" for tag in SOUNDS) + " Today."}
        rows = [Prompt(name, text, "en_US-john-medium").row for name, text in texts.items()]
        Corpus(rows="", content=rows, seed=0).run(Job(Path(folder), Path(folder)))
        return {
            name: {
                "version": stage.version,
                "values": _summary(
                    [Path(folder)] if name == "corpus" else experiment.artifacts(name)
                ),
            }
            for name, stage in STAGES.items()
            if name == "corpus" or (name != "table" and experiment.artifacts(name))
        }


def check(study, experiment):
    measured = measure(experiment)
    stage = unversioned_change(study, measured)
    assert not stage, f"the output of `{stage}` has changed: raise its version in its @stage"
    for name, recorded in json.loads(RECORDED.read_text())[study].items():
        expected = pytest.approx(recorded["values"], rel=TOLERANCE)
        assert measured.pop(name) == recorded | {"values": expected}, "run stage_outputs.py"
    assert not measured, "run stage_outputs.py"


def unversioned_change(study, measured):
    """The first stage whose output has changed, if its version has not. Later ones just follow."""
    recorded = json.loads(RECORDED.read_text()).get(study, {})

    def differs(name):
        return measured[name]["values"] != pytest.approx(recorded[name]["values"], rel=TOLERANCE)

    for name, now in measured.items():
        before = recorded.get(name)
        if before is None or now["version"] != before["version"]:
            return None
        if name == "sample" and differs("sets") and not differs("reference"):
            return None  # the pool is the same, and the arms' own samples follow their new sets
        if differs(name):
            return name if now["version"] else None
    return None


def _summary(folders):
    totals = {}
    for path in (path for folder in folders for path in folder.rglob("*.*")):
        for name, values in _columns(path).items():
            dtype = np.float16 if path.stem == "profiles" else np.float32
            sizes = (_size(name, value, bool if name == "voiced" else dtype) for value in values)
            totals[name] = totals.get(name, 0.0) + sum(sizes)
    return {name: float(f"{total:.6g}") for name, total in sorted(totals.items())}


def _columns(path):
    match path.suffix:
        case ".parquet":
            return pd.read_parquet(path)
        case ".csv":
            return pd.read_csv(path).filter(regex="^(loss|dpo|ce)$")
        case ".safetensors":
            return {path.name: load_file(path).values()}
        case ".flac":
            return {"flac": [path.read_bytes()]}
        case ".json" if path.name == "subset.json":
            return {"ids": json.loads(path.read_text())["ids"]}
        case ".jsonl":
            return {path.name: path.read_text().splitlines()}
    return {}


def _size(name, value, dtype):
    if name in ("said", "heard", "faults") and value is not None:
        value = " ".join(value)
    if isinstance(value, str):
        return zlib.crc32(value.encode()) / 2**32
    if isinstance(value, bytes):
        value = (
            soundfile.read(io.BytesIO(value))[0] if name == "flac" else np.frombuffer(value, dtype)
        )
    return float(np.nansum(np.abs(np.asarray(value, float))))


if __name__ == "__main__":
    outputs = {}
    for study_name in ("mpo", "nv", "objectives"):
        with tempfile.TemporaryDirectory() as scratch:
            toy = Experiment.create(Path(scratch))
            if study_name == "nv":
                toy.add_nv_study()
            if study_name == "objectives":
                toy.add_objectives()
            toy.run("snakemake --cores 2 all")
            outputs[study_name] = measure(toy)
        if changed := unversioned_change(study_name, outputs[study_name]):
            sys.exit(f"The output of `{changed}` has changed: raise its version in its @stage.")
    RECORDED.write_text(json.dumps(outputs, indent=1) + "\n")

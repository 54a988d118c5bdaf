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
from preftts.pipeline.catalogue import STAGES
from preftts.pipeline.config import ComputeConfig
from preftts.pipeline.job import Job
from preftts.pipeline.stages.corpus import corpus

RECORDED = Path(__file__).with_suffix(".json")
TOLERANCE = 2e-3  # processors round differently


def measure(experiment):
    with tempfile.TemporaryDirectory() as folder:
        rows = [vars(Prompt("a", "The old king.", "en_US-john-medium"))]
        corpus(Job({"seed": 0}, {"rows": rows}, {}, Path(folder), Path(folder), ComputeConfig(), 1))
        return {
            name: {
                "version": stage.version,
                "values": _summary(
                    [Path(folder)] if name == "corpus" else experiment.artifacts(name)
                ),
            }
            for name, stage in STAGES.items()
            if name != "table"
        }


def unversioned_change(measured):
    """The first stage whose output has changed, if its version has not. Later ones just follow."""
    recorded = json.loads(RECORDED.read_text())
    for name, now in measured.items():
        before = recorded.get(name)
        if before is None or now["version"] != before["version"]:
            return None
        if now["values"] != pytest.approx(before["values"], rel=TOLERANCE):
            return name if now["version"] else None
    return None


def _summary(folders):
    totals = {}
    for path in (path for folder in folders for path in folder.rglob("*.*")):
        for name, values in _columns(path).items():
            totals[name] = totals.get(name, 0.0) + sum(_size(name, value) for value in values)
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
        case ".jsonl":
            return {path.name: path.read_text().splitlines()}
    return {}


def _size(name, value):
    if isinstance(value, str):
        return zlib.crc32(value.encode()) / 2**32
    if isinstance(value, bytes):
        is_audio = name == "flac"
        value = (
            soundfile.read(io.BytesIO(value))[0] if is_audio else np.frombuffer(value, np.float32)
        )
    return float(np.nansum(np.abs(np.asarray(value, float))))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        toy = Experiment.create(Path(scratch))
        toy.run("snakemake --cores 2 all")
        outputs = measure(toy)
    if stage_name := unversioned_change(outputs):
        sys.exit(f"The output of `{stage_name}` has changed: raise its version in catalogue.py.")
    RECORDED.write_text(json.dumps(outputs, indent=1) + "\n")

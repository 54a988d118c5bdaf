"""`preftts score` beside a script that scores file by file. Both load their models."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import librosa
import numpy as np
import soundfile
import torch
from fastdtw import fastdtw
from race import OURS, Lap, Result, race, require, result
from scipy.spatial.distance import euclidean
from scipy.stats import spearmanr
from subjects import built, demo, demo_model
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from preftts import cer
from preftts.common.weights import fetch
from preftts.data.audio.world import pysptk, pyworld
from preftts.data.json_lines import encode_rows
from preftts.data.manifests.reading import read_manifest
from preftts.data.records import Utterance
from preftts.pipeline.store import formats
from preftts.sampling.sampler import sample
from preftts.scoring.manifests import Scores, score_manifest
from preftts.scoring.metrics.registry import computable
from preftts.scoring.options import ScoreOptions
from preftts.scoring.pitch.contours import MEL_CEPSTRUM
from preftts.scoring.speaker.resemblyzer import Resemblyzer, preprocess_wav
from preftts.text.error_rates import Counting

WHISPER = "openai/whisper-base"


def score() -> Result:
    metrics = ["cer", "sim", "f0_rmse"]
    fetch(WHISPER)
    with _candidates(references=2) as rows:
        laps = race(
            {OURS: partial(_ours, rows, metrics, "harvest"), "per_file": lambda: _all(rows)}
        )
    gaps = {name: float(np.abs(np.subtract(*_column(laps, name))).max()) for name in metrics}
    require(gaps["cer"] == 0 and gaps["sim"] < 1e-4, "CER or similarity")
    require(gaps["f0_rmse"] < 0.05, "F0 RMSE")  # fastdtw only comes near the best alignment
    return result(laps) | {"largest_difference": {k: round(gap, 4) for k, gap in gaps.items()}}


def f0_fast() -> Result:
    with _candidates(references=6) as rows:
        laps = race(
            {
                OURS: partial(_ours, rows, ["f0_rmse"], "autocorrelation"),
                "espnet": lambda: [{"f0_rmse": _espnet(row)} for row in rows],
            }
        )
    ours, theirs = _column(laps, "f0_rmse").reshape(2, -1, demo().config.candidates.candidates)
    within = np.mean([spearmanr(*sides).statistic for sides in zip(ours, theirs, strict=True)])
    overall = spearmanr(ours.ravel(), theirs.ravel()).statistic
    return result(laps) | {
        "rank_agreement": {"within_prompts": round(within, 2), "overall": round(overall, 2)}
    }


def _column(laps: dict[str, Lap], metric: str) -> np.ndarray:
    return np.array([[row[metric] for row in lap.output] for lap in laps.values()])


@contextmanager
def _candidates(references: int) -> Iterator[list[Utterance]]:
    """Files of the demo model's candidates, for recordings from the shortest to the longest."""
    starting = demo().starting
    shard = starting.shards["preference"][0]
    prompts = formats.read_prompts([built(shard.prompts)])
    clips = sorted(formats.read_clips([built(shard.recordings)]), key=lambda c: c.waveform.seconds)
    clips = [clips[place] for place in np.linspace(0, len(clips) - 1, references, dtype=int)]
    codec = starting.backends.load_codec(built(starting.codec), "cpu")
    picked = [prompts[clip.prompt_id] for clip in clips]
    with tempfile.TemporaryDirectory() as folder:
        audio, rows = {clip.prompt_id: clip.waveform for clip in clips}, []
        for candidate in sample(demo_model(), picked, demo().config.candidates, seed=0):
            audio[candidate.id] = codec.render([candidate.codes], [None])[0]
            files = {"audio": candidate.id, "reference_audio": candidate.prompt_id}
            rows.append(prompts[candidate.prompt_id].row | files | {"id": candidate.id})
        for name, waveform in audio.items():
            Path(folder, name).write_bytes(waveform.to_flac())
        Path(folder, "rows.jsonl").write_bytes(encode_rows(rows))
        rows = read_manifest(Path(folder, "rows.jsonl"))
        # This imports and compiles what both sides use.
        _ours(rows[:1], ["sim", "f0_rmse"], "autocorrelation")
        yield rows


def _ours(rows: list[Utterance], metrics: list[str], pitch: str) -> Scores:
    asr = f"whisper:{WHISPER}"
    return score_manifest(
        rows,
        ScoreOptions(computable(metrics), Counting(), asr, None, "resemblyzer", [], pitch, "cpu"),
    )


@torch.inference_mode()
def _all(rows: list[Utterance]) -> Scores:
    whisper = WhisperForConditionalGeneration.from_pretrained(fetch(WHISPER))
    processor = WhisperProcessor.from_pretrained(fetch(WHISPER))
    encoder, scores = Resemblyzer("", "cpu").model, []  # the package's class, with its weights
    for row in rows:
        sides = [librosa.load(path, sr=16_000)[0] for path in _files(row)]
        features = processor(sides[0], sampling_rate=16_000, return_tensors="pt")
        tokens = whisper.generate(**features, language="en", task="transcribe")
        heard = processor.batch_decode(tokens, skip_special_tokens=True)[0]
        spoken, voice = (encoder.embed_utterance(preprocess_wav(side)) for side in sides)
        scores.append(
            {"cer": cer(row.prompt.text, heard), "sim": spoken @ voice, "f0_rmse": _espnet(row)}
        )
    return scores


def _files(row: Utterance) -> list[Path]:
    return [row.audio.file, row.reference_audio.file]


def _espnet(row: Utterance) -> float:
    """The procedure of ESPnet's `evaluate_f0.py`, which takes one pair of files at a time."""
    rate, f0s, cepstra = soundfile.info(row.audio.file).samplerate, [], []
    for path in _files(row):
        samples = librosa.load(path, sr=rate, dtype=np.float64)[0] * 2**15
        f0, times = pyworld.harvest(samples, rate, 40, 800, 256_000 / rate)
        envelope = pyworld.cheaptrick(samples, f0, times, rate, fft_size=1024)
        f0s.append(f0)
        cepstra.append(pysptk.sp2mc(envelope, *MEL_CEPSTRUM[rate]))
    path = np.array(fastdtw(*cepstra, dist=euclidean)[1])
    aligned = np.stack([f0[frames] for f0, frames in zip(f0s, path.T, strict=True)])
    spoken, recorded = np.log(aligned[:, aligned.all(axis=0)])
    return float(np.sqrt(np.mean((spoken - recorded) ** 2)))

"""The pitch trackers on speech of known pitch. Usage: pitch.py MANIFEST

Recordings are resynthesised by WORLD along a known contour. Each also gives candidates, at other
tempos, whose contours stray from that one by a known log-F0 RMSE.
"""

import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.fft import dct
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.stats import spearmanr
from tabulate import tabulate

from preftts.data.audio import Waveform
from preftts.data.audio.recordings import read_clip
from preftts.data.audio.spectra import log_mel
from preftts.data.audio.world import pyworld
from preftts.data.manifests.reading import read_manifest
from preftts.scoring.pitch.contours import HOP, MFCC_SIZE, Contour, f0_rmse, track_pitch

RATE, FRAME_MS, SECONDS = 16_000, 4, 3
PROMPTS = 6  # in each condition
STRAYS = (0.03, 0.06, 0.09, 0.12, 0.16, 0.2)  # the candidates' true log-F0 RMSE
# The voice's median pitch in Hz, and the signal-to-noise ratio in dB.
CONDITIONS = {"middle": (160, 40), "low": (85, 40), "high": (300, 40), "noisy": (160, 10)}
GROSS = np.log(1.2)


@dataclass(frozen=True)
class Known:
    waveform: Waveform
    f0: np.ndarray  # at the trackers' frames


def groups(manifest: Path) -> Iterator[tuple[str, list[Known]]]:
    """Under each condition, references that are each followed by their candidates."""
    rows, rng = read_manifest(manifest), np.random.default_rng(0)
    picked = rng.permutation(len(rows))[: PROMPTS * len(CONDITIONS)]
    for index, condition in zip(picked, list(CONDITIONS) * PROMPTS, strict=False):
        clip = read_clip(rows[index].audio, rows[index].where).at_rate(RATE)
        yield condition, list(_group(clip, *CONDITIONS[condition], rng))


def _group(clip: Waveform, pitch: float, snr: float, rng: np.random.Generator) -> Iterator[Known]:
    samples = clip.samples[: SECONDS * RATE].astype(np.float64)
    f0, times = pyworld.harvest(samples, RATE, frame_period=FRAME_MS)
    envelope = pyworld.cheaptrick(samples, f0, times, RATE)
    aperiodicity = pyworld.d4c(samples, f0, times, RATE)
    power = envelope.sum(axis=1)
    voiced = median_filter((aperiodicity[:, 0] < 0.5) & (power > 1e-3 * power.max()), 9)
    melody = np.interp(times, times[f0 > 0], np.log(f0[f0 > 0]))
    melody = gaussian_filter1d(median_filter(melody, 15), 3)
    melody = np.log(pitch) + np.clip(melody - np.median(melody[voiced]), -0.3, 0.5)
    for stray in (0, *STRAYS):
        drift = gaussian_filter1d(rng.standard_normal(len(times)), 40)
        drift *= stray / np.sqrt(np.mean(drift[voiced] ** 2))
        frames = np.arange(0, len(times), rng.uniform(0.85, 1.15) if stray else 1).astype(int)
        known = (np.exp(melody + drift) * voiced)[frames]
        spoken = pyworld.synthesize(known, envelope[frames], aperiodicity[frames], RATE, FRAME_MS)
        spoken += rng.normal(0, spoken.std() * 10 ** (-snr / 20), len(spoken))
        step = 1000 * HOP // RATE // FRAME_MS
        yield Known(Waveform(spoken.astype(np.float32), RATE), known[::step])


def figures(found: list[list[Known]], track: Callable[[Waveform], Contour]) -> dict[str, float]:
    started = time.process_time()
    contours = [[track(known.waveform) for known in group] for group in found]
    seconds = time.process_time() - started
    clips = [known for group in found for known in group]
    tracks = [contour.f0 for group in contours for contour in group]
    true = np.concatenate([known.f0[: len(f0)] for known, f0 in zip(clips, tracks, strict=True)])
    ours = np.concatenate([f0[: len(known.f0)] for known, f0 in zip(clips, tracks, strict=True)])
    both = (true > 0) & (ours > 0)
    errors = np.log(ours[both] / true[both])
    scores = np.array([[f0_rmse(c, first) or 1.0 for c in rest] for first, *rest in contours])
    return {
        "F0 error": np.sqrt(np.mean(errors**2)),
        "Gross %": 100 * np.mean(np.abs(errors) > GROSS),
        "Missed %": 100 * np.mean(ours[true > 0] == 0),
        "Invented %": 100 * np.mean(ours[true == 0] > 0),
        "Score error": np.mean(np.abs(scores - STRAYS)),
        "Spearman": np.mean([spearmanr(row, STRAYS).statistic for row in scores]),
        "ms a second": 1000 * seconds / sum(known.waveform.seconds for known in clips),
    }


def world_dio(waveform: Waveform) -> Contour:
    """WORLD's own cheap tracker, aligned as ours is."""
    samples = waveform.samples.astype(np.float64)
    f0, times = pyworld.dio(samples, RATE, 60, 800, frame_period=1000 * HOP / RATE, speed=4)
    f0 = pyworld.stonemask(samples, f0, times, RATE)
    return Contour(f0, dct(log_mel(waveform, HOP), norm="ortho")[: len(f0), :MFCC_SIZE])


def main() -> None:
    made = list(groups(Path(sys.argv[1])))
    trackers = {
        "autocorrelation": partial(track_pitch, tracker="autocorrelation", rate=RATE),
        "WORLD's DIO": world_dio,
        "harvest": partial(track_pitch, tracker="harvest", rate=RATE),
    }
    rows = [
        {"Voice": condition, "Tracker": name}
        | figures([group for kind, group in made if kind == condition], track)
        for condition in CONDITIONS
        for name, track in trackers.items()
    ]
    print(tabulate(rows, "keys", "github", floatfmt=".3f"))


if __name__ == "__main__":
    main()

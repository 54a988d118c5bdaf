"""How often sound recordings are called broken, and how often each fault is found in them.

Usage: faults.py MANIFEST...
"""

import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from tabulate import tabulate

from preftts.data.audio.recordings import read_clip
from preftts.data.manifests.reading import read_manifest
from preftts.scoring.faults.activity import Activity
from preftts.scoring.faults.detectors import Reading, find_faults
from preftts.scoring.faults.profiles import measure_profile
from preftts.scoring.faults.script import read_script

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from spoiling import HARMLESS, SPOILERS, at_tempo

SPOILT_CLIPS = 20  # of each manifest


def false_alarms(manifest: Path) -> dict[str, object]:
    rows = read_manifest(manifest)
    waveforms = [read_clip(row.audio, row.where) for row in rows]
    started = time.process_time()
    clips = [Activity(measure_profile(waveform)) for waveform in waveforms]
    scripts = [read_script(row.prompt.text, row.prompt.language) for row in rows]
    alone = [find_faults(Reading(*pair)) for pair in zip(clips, scripts, strict=True)]
    cost = (time.process_time() - started) / sum(waveform.seconds for waveform in waveforms)
    by_speaker = defaultdict(list)
    for index, row in enumerate(rows):
        by_speaker[row.prompt.speaker].append(index)
    with_voice = [
        find_faults(Reading(clips[index], scripts[index], voice=clips[own[place - 1]]))
        for own in by_speaker.values()
        for place, index in enumerate(own)
    ]
    return {
        "Manifest": manifest,
        "Clips": len(rows),
        "Flagged alone": dict(Counter(found[0] for found in alone if found)),
        "With a voice": dict(Counter(found[0] for found in with_voice if found)),
        "ms a second": round(1000 * cost, 1),
    }


def detections(manifests: list[Path]) -> list[list[str]]:
    """The recording is the clip resynthesised at another tempo, which is easier than a new take."""
    rng, found = np.random.default_rng(0), defaultdict(list)
    for rows in map(read_manifest, manifests):
        for row in (rows[index] for index in rng.permutation(len(rows))[:SPOILT_CLIPS]):
            waveform = read_clip(row.audio, row.where)
            script = read_script(row.prompt.text, row.prompt.language)
            recording = Activity(measure_profile(at_tempo(waveform, rng.uniform(0.8, 1.25))))
            for kind, change in (SPOILERS | HARMLESS).items():
                clip = Activity(measure_profile(change(waveform)))
                found[kind].append(
                    [bool(find_faults(Reading(clip, script, other))) for other in (None, recording)]
                )
    return [[kind, *(f"{s:.0%}" for s in np.mean(flags, axis=0))] for kind, flags in found.items()]


def main() -> None:
    manifests = list(map(Path, sys.argv[1:]))
    print(tabulate(list(map(false_alarms, manifests)), "keys", "github"), end="\n\n")
    print(
        tabulate(detections(manifests), ["Change", "Flagged alone", "With a recording"], "github")
    )


if __name__ == "__main__":
    main()

"""A full check of a manifest, its audio included."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from preftts.data.audio import Waveform, read_named_audio
from preftts.data.manifest import audio_paths, scan_manifest
from preftts.data.records import Utterance
from preftts.data.splits import split_overlaps
from preftts.errors import InputError, raise_problems


def read_recording(path: Path, where: str) -> Waveform:
    """A recording to learn from or compare with, which unlike a candidate cannot be empty."""
    waveform = read_named_audio(path, where)
    if not len(waveform.samples):
        raise InputError(f"{where}: {path} holds no audio")
    return waveform


def check_manifest(path: Path) -> tuple[list[Utterance], dict[Path, float]]:
    """The rows and each file's seconds, or an error that lists every problem."""
    utterances, problems = scan_manifest(path)
    problems += split_overlaps(utterances)
    seconds: dict[Path, float] = {}
    for utterance in tqdm(utterances, "checking", unit="row", disable=None, leave=False):
        for audio in audio_paths(utterance).values():
            try:
                if audio not in seconds:
                    seconds[audio] = read_recording(audio, utterance.where).seconds
            except InputError as error:
                problems.append(str(error))
    raise_problems(problems)
    return utterances, seconds


def summarise(utterances: Sequence[Utterance], seconds: dict[Path, float]) -> str:
    durations = [seconds[utterance.audio] for utterance in utterances if utterance.audio]
    speakers = {utterance.prompt.speaker for utterance in utterances} - {None}
    lines = [
        f"rows: {len(utterances)} ({len(utterances) - len(durations)} without audio)",
        f"hours: {sum(durations) / 3600:.3f} (longest clip {max(durations, default=0):.1f} s)",
        f"speakers: {len(speakers)}",
    ]
    for title, values in (
        ("languages", [utterance.prompt.language for utterance in utterances]),
        ("splits", [utterance.split for utterance in utterances]),
    ):
        if any(values):
            counts = Counter(value or "not given" for value in values).most_common()
            lines.append(f"{title}: " + ", ".join(f"{name} {count}" for name, count in counts))
    return "\n".join(lines)

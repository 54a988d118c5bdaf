"""A full check of a manifest, its audio included."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from joblib import Parallel, delayed
from tqdm import tqdm

from preftts.common.errors import InputError
from preftts.data.audio.recordings import read_recording
from preftts.data.manifests.judged import judged_rows_notice
from preftts.data.manifests.reading import audio_sources, scan_manifest
from preftts.data.records import Utterance
from preftts.data.sources import Source
from preftts.data.splits import split_problems
from preftts.text.tags import DEFAULT_TAGS, Tags, find_tags


def check_manifest(
    path: Path, tags: Tags = DEFAULT_TAGS
) -> tuple[list[Utterance], dict[Source, float]]:
    """The rows and each clip's seconds, or an error that lists every problem."""
    utterances, problems = scan_manifest(path)
    problems += split_problems(utterances)
    problems += [
        f"{row.where}: {problem}, in a file for --tags"
        for row in utterances
        for problem in tags.unknown(tags.standardise(row.prompt.text))
    ]
    sources = dict.fromkeys(source for row in utterances for source in audio_sources(row).values())
    decoding = Parallel(-1, prefer="threads", return_as="generator")(
        map(delayed(_seconds), sources)
    )
    progress = tqdm(decoding, "checking", len(sources), unit="clip", disable=None, leave=False)
    found = dict(zip(sources, progress, strict=True))
    problems += [
        f"{row.where}{found[source]}"
        for row in utterances
        for source in audio_sources(row).values()
        if isinstance(found[source], InputError)
    ]
    if problems:
        raise InputError("\n".join(problems))
    return utterances, found


def _seconds(source: Source) -> float | InputError:
    try:
        return read_recording(source, where="").seconds
    except InputError as error:
        return InputError(str(error))  # without the traceback, which holds the samples


def summarise(utterances: Sequence[Utterance], seconds: Mapping[Source, float], tags: Tags) -> str:
    durations = [seconds[row.recording] for row in utterances if row.recording]
    speakers = {row.prompt.speaker for row in utterances} - {None}
    lines = [
        f"rows: {len(utterances)} ({len(utterances) - len(durations)} without audio)",
        f"hours: {sum(durations) / 3600:.3f} (longest clip {max(durations, default=0):.1f} s)",
        f"speakers: {len(speakers)}",
    ]
    said = [tag for row in utterances for tag in find_tags(tags.standardise(row.prompt.text))]
    counted: dict[str, Iterable[str | None]] = {
        "languages": [row.prompt.language for row in utterances],
        "splits": [row.split for row in utterances],
        "tags": said,
    }
    for title, values in counted.items():
        if any(values):
            counts = Counter(value or "not given" for value in values).most_common()
            lines.append(f"{title}: " + ", ".join(f"{name} {count}" for name, count in counts))
    return "\n".join(filter(None, [*lines, judged_rows_notice(utterances)]))

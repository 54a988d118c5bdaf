"""Anyone's audio of the same prompts: a manifest with a `system` field, or a folder for each."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from preftts.common.errors import InputError, raise_problems
from preftts.data.audio.recordings import read_clip
from preftts.data.json_lines import name_field, repeated_ids
from preftts.data.manifests.reading import Manifest, audio_sources, read_manifest
from preftts.data.records import Utterance
from preftts.data.sources import Source
from preftts.evaluation.lineup import Audio, Item

SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".opus")
PROMPT_FIELDS = ("text", "speaker", "language", "prompt_text")

Systems = dict[str, list[Utterance]]  # the first is the baseline; each row has its `prompt_id`


def _named_rows(manifests: Mapping[str, Manifest]) -> list[Utterance]:
    """The rows of each system's own manifest, with its name in their `system` field."""
    return [
        replace(row, where=f"{name}, {row.where}", row=row.row | {"system": name})
        for name, manifest in manifests.items()
        for row in read_manifest(manifest)
    ]


def read_systems(
    manifest: Manifest | Mapping[str, Manifest], folders: Sequence[str], baseline: str | None = None
) -> Systems:
    """A folder may be given as NAME=FOLDER."""
    if isinstance(manifest, Mapping):
        rows = _named_rows(manifest)
    else:
        rows = read_manifest(manifest, unique_ids=bool(folders))
    found = _from_folders(rows, folders) if folders else _from_field(rows)
    if baseline not in (None, *found):
        raise InputError(f"the baseline {baseline!r} is none of the systems {', '.join(found)}")
    missing = {
        f"{row.where}: {source} does not exist": None
        for own in found.values()
        for row in own
        for source in audio_sources(row).values()
        if not source.exists()
    }
    raise_problems([*_mismatches(found), *missing])
    order = sorted(found, key=lambda system: system != baseline)
    return {system: [_with_own_id(row, system) for row in found[system]] for system in order}


def lineup(systems: Systems) -> list[Item]:
    """Of a prompt's several clips from one system, the first."""

    def loader(row: Utterance, source: Source | None) -> Audio | None:
        return partial(read_clip, source, row.where) if source else None

    clips: dict[str, dict[str, Audio]] = defaultdict(dict)
    items: dict[str, Item] = {}
    for system, rows in systems.items():
        for row in rows:
            prompt = replace(row.prompt, id=row.row["prompt_id"])
            if audio := loader(row, row.audio):
                clips[prompt.id].setdefault(system, audio)
            references = loader(row, row.reference_audio), loader(row, row.prompt_audio)
            items.setdefault(prompt.id, Item(prompt, clips[prompt.id], *references))
    return list(items.values())


def _from_field(rows: Sequence[Utterance]) -> Systems:
    shares_ids = len({row.prompt.id for row in rows}) < len(rows)
    systems: Systems = defaultdict(list)
    problems = []
    for row in rows:
        try:
            if not (system := name_field(row.row, "system")):
                raise InputError("system is missing: fill it in, or name a folder for each system")
            key = name_field(row.row, "prompt_id") or (
                row.prompt.id if shares_ids else row.prompt.text
            )
            systems[system].append(replace(row, row=row.row | {"prompt_id": key}))
        except InputError as error:
            problems.append(f"{row.where}: {error}")
    for own in systems.values():
        problems += repeated_ids((row.prompt.id, row.where) for row in own)
    raise_problems(problems)
    return systems


def _from_folders(rows: Sequence[Utterance], folders: Sequence[str]) -> Systems:
    systems: Systems = {}
    problems = []
    for given in folders:
        name, _, path = ("", "", given) if Path(given).is_dir() else given.rpartition("=")
        if not (folder := Path(path)).is_dir():
            raise InputError(f"{folder} is not a folder")
        if (name := name or folder.resolve().name) in systems:
            raise InputError(f"two systems are called {name}: write one as NAME=FOLDER")
        files, systems[name] = _files_by_name(folder), []
        for row in rows:
            if len(found := files[row.prompt.id]) != 1:
                amount = "more than one" if found else "no"
                problems.append(f"{row.where}: {folder} has {amount} audio file {row.prompt.id}.*")
                continue
            # The row's scores and transcript, if it has any, are not this clip's.
            fields = {key: value for key, value in row.row.items() if key in PROMPT_FIELDS}
            fields["prompt_id"] = row.prompt.id
            truth = row.reference_audio or row.audio
            systems[name].append(
                replace(row, audio=Source(found[0]), reference_audio=truth, row=fields)
            )
    raise_problems(problems)
    return systems


def _files_by_name(folder: Path) -> dict[str, list[Path]]:
    """With and without the suffix. An id is looked up here and never becomes a path."""
    files = defaultdict(list)
    for path in folder.rglob("*"):
        if path.suffix.lower() in SUFFIXES:
            inner = path.relative_to(folder)
            for name in {path.stem, path.name, str(inner), str(inner.with_suffix(""))}:
                files[name].append(path)
    return files


def _mismatches(systems: Systems) -> Iterator[str]:
    """A system that lacks its hardest prompts must not look the better for it."""
    first: dict[str, Utterance] = {}
    for row in (row for rows in systems.values() for row in rows):
        earlier = first.setdefault(row.row["prompt_id"], row)
        if earlier.prompt.text != row.prompt.text:
            yield f"{row.where}: this prompt has another text at {earlier.where}"
    for system, rows in systems.items():
        own = {row.row["prompt_id"] for row in rows}
        yield from (
            f"{row.where}: the system {system!r} has no row for this prompt"
            for key, row in first.items()
            if key not in own
        )


def _with_own_id(row: Utterance, system: str) -> Utterance:
    paths = {f: str(replace(s, file=s.file.absolute())) for f, s in audio_sources(row).items()}
    fields = {"id": row.prompt.id} | row.row | {"system": system} | paths
    return replace(row, prompt=replace(row.prompt, id=repr((system, row.prompt.id))), row=fields)

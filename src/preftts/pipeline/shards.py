"""The graph's first nodes: the prompts and audio of each shard of each split."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from preftts.data.manifest import audio_paths, read_manifest
from preftts.data.records import SPLITS, Prompt, Utterance
from preftts.data.splits import assign_splits, shard_slices, split_overlaps
from preftts.demo.sentences import sentences
from preftts.demo.tagging import add_tags
from preftts.errors import InputError, raise_problems
from preftts.files import write_atomically
from preftts.hashing import digest
from preftts.pipeline.config import DataConfig, DemoConfig
from preftts.pipeline.digests import FileDigests
from preftts.pipeline.nodes import Node

LOCK_FORMAT = 1
AUDIO_ROLES: dict[str, Callable[[Utterance], Path | None]] = {
    "recordings": lambda row: row.audio or row.reference_audio,
    "voices": lambda row: row.voice_audio or row.audio,
    "references": lambda row: row.reference_audio or row.audio,
}


@dataclass(frozen=True)
class Shard:
    label: str
    prompts: Node
    # These three are one artifact unless the manifest has prompt_audio or reference_audio.
    recordings: Node
    voices: Node  # what similarity is measured against
    references: Node  # what prosody is measured against
    rows: Sequence[Utterance] = ()  # for checks while planning; a clone without the data has none


Shards = dict[str, list[Shard]]  # by split


def plan_shards(data: DataConfig, seed: int, digests: FileDigests, lock_file: Path) -> Shards:
    if data.manifest:
        return _manifest_shards(data.manifest, data, digests, lock_file)
    assert data.demo  # the configuration checks this
    return _demo_shards(data.demo, data.shard_size, seed)


def shards_of(shards: Shards, *splits: str) -> list[Shard]:
    for split in splits:
        if not shards[split]:
            raise InputError(f"the {split} split has no rows: see `data` in params.yaml")
    return [shard for split in splits for shard in shards[split]]


def _demo_shards(demo: DemoConfig, shard_size: int, seed: int) -> Shards:
    shards: Shards = {split: [] for split in SPLITS}
    for split, count in demo.sentences.items():
        texts = sentences(split, count)
        if demo.tags:
            texts = list(add_tags(texts, split, demo.tags))
        rows = [
            Utterance(Prompt(name, text, demo.voices[n % len(demo.voices)], "en"), f"demo {name}")
            for n, text in enumerate(texts)
            for name in [f"{split}-{n:05d}"]
        ]
        for number, start in enumerate(range(0, count, shard_size)):
            label, own = f"{split}{number}", rows[start : start + shard_size]
            payload = {"rows": [vars(row.prompt) for row in own]}
            params = {"rows": digest(payload["rows"])}
            corpus = Node("corpus", label, params | {"seed": seed}, local=payload)
            audio = Node("ingest", label, {}, {"corpus": [corpus]})
            prompts = Node("prompts", label, params, local=payload)
            shards[split].append(Shard(label, prompts, audio, audio, audio, own))
    return shards


def _manifest_shards(
    manifest: Path, data: DataConfig, digests: FileDigests, lock_file: Path
) -> Shards:
    """Plan from the manifest, or in a clone without it from the digests in `lock_file`."""
    settings = data.model_dump(mode="json", include={"manifest", "shares", "shard_size"})
    payloads: dict[str, list[dict[str, Any]]] = {}
    utterances: dict[str, Sequence[Utterance]] = {}
    if manifest.exists() or not lock_file.exists():
        splits: dict[str, list[dict[str, str]]] = {split: [] for split in SPLITS}
        for split, rows in _read_splits(manifest, data).items():
            for part in _slices(rows, data):
                splits[split].append(keys := _describe(rows[part], digests, payloads))
                utterances[keys["prompts"]] = rows[part]
        lock = {"format": LOCK_FORMAT, "settings": settings, "splits": splits}
        content = (json.dumps(lock, indent=1) + "\n").encode()
        if not lock_file.exists() or lock_file.read_bytes() != content:
            write_atomically(lock_file, content)
    else:
        lock = json.loads(lock_file.read_bytes())
        if lock["format"] != LOCK_FORMAT or lock["settings"] != settings:
            raise InputError(f"{manifest} does not exist, and {lock_file} describes other data")
        logging.warning("%s does not exist: planning from %s", manifest, lock_file)
        splits = lock["splits"]

    def shard(label: str, keys: dict[str, str]) -> Shard:
        nodes = {
            role: Node(
                "prompts" if role == "prompts" else "ingest",
                label,
                {"rows": key},
                local={"rows": payloads.get(key), "manifest": str(manifest)},
                private=role != "prompts",
            )
            for role, key in keys.items()
        }
        return Shard(label, **nodes, rows=utterances.get(keys["prompts"], ()))

    return {
        split: [shard(f"{split}{number}", keys) for number, keys in enumerate(described)]
        for split, described in splits.items()
    }


def _slices(rows: Sequence[Utterance], data: DataConfig) -> list[slice]:
    return shard_slices([row.prompt.id for row in rows], data.shard_size)


def _read_splits(manifest: Path, data: DataConfig) -> dict[str, list[Utterance]]:
    utterances = read_manifest(manifest)
    problems = split_overlaps(utterances)
    for row in utterances:
        if row.split not in (None, *SPLITS):
            problems.append(f"{row.where}: split must be one of {', '.join(SPLITS)}")
        if not (row.audio or row.reference_audio):
            problems.append(f"{row.where}: audio is missing; the workflow needs a recording")
        missing = (path for path in audio_paths(row).values() if not path.is_file())
        problems += [f"{row.where}: {path} does not exist" for path in missing]
    raise_problems(problems)
    return assign_splits(utterances, data.shares)


def _describe(
    rows: Sequence[Utterance], digests: FileDigests, payloads: dict[str, list[dict[str, Any]]]
) -> dict[str, str]:
    """The digest of each of a shard's nodes. Their rows are added to `payloads`."""
    prompts = [asdict(row.prompt) for row in rows]
    keys = {"prompts": digest(prompts)}
    payloads[keys["prompts"]] = prompts
    for role, pick in AUDIO_ROLES.items():
        clips = [
            {"id": row.prompt.id, "sha256": digests.of_file(path), "path": path, "where": row.where}
            for row in rows
            if (path := pick(row))
        ]
        keys[role] = digest([[clip["id"], clip["sha256"]] for clip in clips])
        payloads[keys[role]] = clips
    return keys

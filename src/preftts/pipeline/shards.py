"""The graph's first nodes: the prompts and audio of each shard of each split."""

import json
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from preftts.data.manifest import audio_sources, read_manifest
from preftts.data.records import SPLITS, Prompt, Utterance
from preftts.data.sources import Source
from preftts.data.splits import assign_splits, shard_slices, split_problems
from preftts.data.voices import assign_voices, speaker_donors, voice_row
from preftts.demo.sentences import sentences
from preftts.demo.tagging import add_tags
from preftts.errors import InputError, raise_problems
from preftts.files import write_if_changed
from preftts.hashing import digest
from preftts.pipeline.config import Config, DataConfig, DemoConfig
from preftts.pipeline.digests import FileDigests
from preftts.pipeline.nodes import Node

LOCK_FORMAT = 1
AUDIO_ROLES: dict[str, Callable[[Utterance], Source | None]] = {
    "recordings": lambda row: row.recording,
    "voices": lambda row: row.voice_audio or row.audio,
    "references": lambda row: row.reference_audio or row.audio,
}

NEED_RECORDINGS = ("f0_rmse", "recording", "recordings", "resynthesis")

Payloads = dict[str, list[dict[str, Any]]]  # a node's rows, by their digest


@dataclass(frozen=True)
class Shard:
    label: str
    prompts: Node
    # These three are one artifact unless rows have voice prompts or reference_audio.
    recordings: Node
    voices: Node  # the voice prompts, and what similarity is measured against
    references: Node  # what prosody is measured against
    voice_texts: Node | None = None  # only if the model takes voice prompts
    rows: Sequence[Utterance] = ()  # for checks while planning; a clone without the data has none


Shards = dict[str, list[Shard]]  # by split


NO_RECORDINGS = Node("ingest", "none", {"rows": digest([])}, local={"rows": []})


class MissingDataError(InputError):
    """It stops a target that needs the data, and no other."""


def shards_of(shards: Shards, *splits: str) -> list[Shard]:
    for split in splits:
        if not shards[split]:
            raise MissingDataError(f"the {split} split has no rows: see `data` in params.yaml")
    return [shard for split in splits for shard in shards[split]]


def require_audio(shards: Sequence[Shard], user: str, needs: Iterable[str]) -> None:
    """Texts alone serve every metric, row and origin that needs no recording."""
    for need in needs:
        audio = (shard.voices if need == "sim" else shard.recordings for shard in shards)
        if need in ("sim", *NEED_RECORDINGS) and all(node.id == NO_RECORDINGS.id for node in audio):
            raise MissingDataError(
                f"params.yaml: {user}: {need} needs audio, and its rows have none"
            )


class Planner:
    def __init__(self, config: Config, digests: FileDigests) -> None:
        self.seed, self.model, self.digests = config.seed, config.model, digests

    def shards(self, data: DataConfig, lock_file: Path) -> Shards:
        if data.manifest:
            return self._from_manifest(data.manifest, data, lock_file)
        assert data.demo  # the configuration checks this
        return self._from_demo(data.demo, data.shard_size)

    def _from_demo(self, demo: DemoConfig, shard_size: int) -> Shards:
        shards: Shards = {split: [] for split in SPLITS}
        for split, count in demo.sentences.items():
            texts = sentences(split, count)
            if demo.tags:
                texts = list(add_tags(texts, split, demo.tags))
            rows = [
                Utterance(
                    Prompt(name, text, demo.voices[n % len(demo.voices)], "en"), f"demo {name}"
                )
                for n, text in enumerate(texts)
                for name in [f"{split}-{n:05d}"]
            ]
            for number, start in enumerate(range(0, count, shard_size)):
                shards[split].append(
                    self._demo_shard(f"{split}{number}", rows[start : start + shard_size])
                )
        return shards

    def _demo_shard(self, label: str, rows: list[Utterance]) -> Shard:
        def texts(content: list[dict[str, Any]]) -> Node:
            return Node("prompts", label, {"rows": digest(content)}, local={"rows": content})

        prompts = texts([row.prompt.row for row in rows])
        corpus = Node("corpus", label, {**prompts.params, "seed": self.seed}, local=prompts.local)
        audio = Node("ingest", label, {}, {"corpus": [corpus]})
        shard = Shard(label, prompts, audio, audio, audio, rows=rows)
        if not self.model.takes_voices:
            return shard
        donors = speaker_donors(rows, has_audio=lambda row: True)
        if len(donors) < len(rows):
            raise InputError(f"voice prompts need two sentences of each voice in the shard {label}")
        picks = {name: donor.prompt.id for name, donor in donors.items()}
        return replace(
            shard,
            voices=Node("ingest", label, {"picks": picks}, {"corpus": [corpus]}),
            voice_texts=texts(
                [voice_row(row, donors[row.prompt.id].prompt.text, True) for row in rows]
            ),
        )

    def _from_manifest(self, manifest: Path, data: DataConfig, lock_file: Path) -> Shards:
        """Plan from the manifest, or in a clone without it from the digests in `lock_file`."""
        settings = data.model_dump(mode="json", include={"manifest", "shares", "shard_size"})
        if self.model.takes_voices:
            settings["voice_pool"] = str(self.model.voice_pool or "")
        settings = _without_absolute_paths(settings)
        payloads: Payloads = {}
        utterances: dict[str, Sequence[Utterance]] = {}
        if manifest.exists() or not lock_file.exists():
            splits: dict[str, list[dict[str, str]]] = {split: [] for split in SPLITS}
            for split, rows in _read_splits(manifest, data).items():
                voices: dict[str, dict[str, Any]] = {}
                if self.model.takes_voices:
                    rows, voices = assign_voices(rows, self._pool, needed=split != "train")
                for part in shard_slices([row.prompt.id for row in rows], data.shard_size):
                    splits[split].append(keys := self._describe(rows[part], voices, payloads))
                    utterances[keys["prompts"]] = rows[part]
            lock = {"format": LOCK_FORMAT, "settings": settings, "splits": splits}
            content = (json.dumps(lock, indent=1) + "\n").encode()
            write_if_changed(lock_file, content)
        else:
            lock = json.loads(lock_file.read_bytes())
            if (
                lock["format"] != LOCK_FORMAT
                or _without_absolute_paths(lock["settings"]) != settings
            ):
                raise InputError(f"{manifest} does not exist, and {lock_file} describes other data")
            logging.warning("%s does not exist: planning from %s", manifest, lock_file)
            splits = lock["splits"]

        def shard(label: str, keys: dict[str, str]) -> Shard:
            nodes = {
                role: Node(
                    "ingest" if role in AUDIO_ROLES else "prompts",
                    label,
                    {"rows": key},
                    local={"rows": payloads.get(key), "manifest": str(manifest)},
                    private=role in AUDIO_ROLES,
                )
                for role, key in keys.items()
            }
            return Shard(label, **nodes, rows=utterances.get(keys["prompts"], ()))

        return {
            split: [shard(f"{split}{number}", keys) for number, keys in enumerate(described)]
            for split, described in splits.items()
        }

    @cached_property
    def _pool(self) -> list[Utterance]:
        rows = read_manifest(self.model.voice_pool) if self.model.voice_pool else []
        raise_problems(_audio_problems(rows, "a voice pool", rows))
        return rows

    def _describe(
        self, rows: Sequence[Utterance], voices: dict[str, dict[str, Any]], payloads: Payloads
    ) -> dict[str, str]:
        """The digest of each of a shard's nodes. Their rows are added to `payloads`."""
        texts = {"prompts": [row.prompt.row for row in rows]}
        if self.model.takes_voices:
            texts["voice_texts"] = [
                voices[row.prompt.id] for row in rows if row.prompt.id in voices
            ]
        keys = {role: digest(content) for role, content in texts.items()}
        payloads.update({keys[role]: content for role, content in texts.items()})
        described: dict[tuple[Source | None, ...], str] = {}  # most rows have one file in all roles
        for role, pick in AUDIO_ROLES.items():
            if (sources := tuple(map(pick, rows))) not in described:
                clips = [
                    {"id": row.prompt.id, "where": row.where, "path": str(source.file)}
                    | {"part": source.part, "sha256": self.digests.of_file(source.file)}
                    for row, source in zip(rows, sources, strict=True)
                    if source
                ]
                described[sources] = digest([[c["id"], c["sha256"] + c["part"]] for c in clips])
                payloads[described[sources]] = clips
            keys[role] = described[sources]
        return keys


def _without_absolute_paths(settings: dict[str, Any]) -> dict[str, Any]:
    """The lock is committed, and a digest tells two paths apart as well as their names do."""
    return {
        key: f"sha256:{digest(value)}" if isinstance(value, str) and value[:1] == "/" else value
        for key, value in settings.items()
    }


def _read_splits(manifest: Path, data: DataConfig) -> dict[str, list[Utterance]]:
    utterances = read_manifest(manifest)
    training = [row for row in utterances if row.split == "train"]
    raise_problems(
        split_problems(utterances) + _audio_problems(utterances, "the train split", training)
    )
    return assign_splits(utterances, data.shares)


def _audio_problems(rows: list[Utterance], user: str, recorded: list[Utterance]) -> list[str]:
    return [
        f"{row.where}: audio is missing, which {user} needs"
        for row in recorded
        if not row.recording
    ] + [
        f"{row.where}: {source} does not exist"
        for row in rows
        for source in audio_sources(row).values()
        if not source.exists()
    ]

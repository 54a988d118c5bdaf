"""The graph's first nodes: the prompts and audio of each shard of each split."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from preftts.common.errors import InputError, raise_problems
from preftts.common.files import write_if_changed
from preftts.common.hashing import digest
from preftts.data.manifests.judged import judged_rows_notice
from preftts.data.manifests.reading import audio_sources, read_manifest
from preftts.data.records import SPLITS, Prompt, PromptRow, Utterance
from preftts.data.sources import Source
from preftts.data.splits import assign_splits, shard_slices, split_problems
from preftts.data.voices import assign_voices, speaker_donors, voice_row
from preftts.from_scratch.corpus.sentences import sentences
from preftts.from_scratch.corpus.tagging import add_tags
from preftts.pipeline.config.sections import DataConfig, DemoConfig
from preftts.pipeline.config.study import Config
from preftts.pipeline.graph.digests import FileDigests
from preftts.pipeline.stage import AudioNode, PromptsNode
from preftts.pipeline.stages.data.corpus import Corpus
from preftts.pipeline.stages.data.ingest import ClipRow, Ingest
from preftts.pipeline.stages.data.prompts import Prompts
from preftts.scoring.metrics.metric import Metric

LOCK_FORMAT = 1
AUDIO_ROLES: dict[str, Callable[[Utterance], Source | None]] = {
    "recordings": lambda row: row.recording,
    "voices": lambda row: row.voice_audio or row.audio,
    "references": lambda row: row.reference_audio or row.audio,
}

NEED_RECORDINGS = ("recording", "recordings", "resynthesis")  # an origin, and rows of a table

Payloads = dict[str, list[Any]]  # a node's rows, by their digest


@dataclass(frozen=True)
class Shard:
    label: str
    prompts: PromptsNode
    # These three are one artifact unless rows have voice prompts or reference_audio.
    recordings: AudioNode
    voices: AudioNode  # the voice prompts, and what similarity is measured against
    references: AudioNode  # what prosody is measured against
    voice_texts: PromptsNode | None = None  # only if the model takes voice prompts
    rows: Sequence[Utterance] = ()  # for checks while planning; a clone without the data has none


Shards = dict[str, list[Shard]]  # by split


NO_RECORDINGS = Ingest(label="none", rows=digest([]), content=[])


class MissingDataError(InputError):
    """It stops a target that needs the data, and no other."""


def shards_of(shards: Shards, *splits: str) -> list[Shard]:
    for split in splits:
        if not shards[split]:
            raise MissingDataError(f"the {split} split has no rows: see `data` in params.yaml")
    return [shard for split in splits for shard in shards[split]]


def require_audio(
    shards: Sequence[Shard], user: str, metrics: Iterable[Metric], sources: Iterable[str]
) -> None:
    """Texts alone serve every metric, row and origin that needs no recording."""
    voices, recordings = [s.voices for s in shards], [s.recordings for s in shards]
    needs = [
        (metric.name, audio)
        for metric in metrics
        for need, audio in (("embedding", voices), ("contour", recordings))
        if need in metric.needs
    ]
    for name, audio in needs + [(name, recordings) for name in sources if name in NEED_RECORDINGS]:
        if all(node.id == NO_RECORDINGS.id for node in audio):
            raise MissingDataError(
                f"params.yaml: {user}: {name} needs audio, and its rows have none"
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
        def texts(content: list[PromptRow]) -> Prompts:
            return Prompts(label=label, rows=digest(content), content=content)

        prompts = texts(content := [row.prompt.row for row in rows])
        corpus = Corpus(label=label, rows=prompts.rows, content=content, seed=self.seed)
        audio = Ingest(label=label, corpus=corpus)
        shard = Shard(label, prompts, audio, audio, audio, rows=rows)
        if not self.model.takes_voices:
            return shard
        donors = speaker_donors(rows, has_audio=lambda row: True)
        if len(donors) < len(rows):
            raise InputError(f"voice prompts need two sentences of each voice in the shard {label}")
        picks = {name: donor.prompt.id for name, donor in donors.items()}
        return replace(
            shard,
            voices=Ingest(label=label, corpus=corpus, picks=picks),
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
                for keys, own in self._described(rows, data.shard_size, payloads, split != "train"):
                    splits[split].append(keys)
                    utterances[keys["prompts"]] = own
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

        return {
            split: [
                _shard(f"{split}{n}", keys, payloads, utterances.get(keys["prompts"], ()), manifest)
                for n, keys in enumerate(described)
            ]
            for split, described in splits.items()
        }

    def of_rows(self, rows: Sequence[Utterance], label: str, size: int, file: Path) -> list[Shard]:
        """Shards of prompts that stand in a file of their own."""
        payloads: Payloads = {}
        described = list(self._described(rows, size, payloads))
        return [
            _shard(f"{label}{n}", keys, payloads, own, file)
            for n, (keys, own) in enumerate(described)
        ]

    def _described(
        self, rows: Sequence[Utterance], size: int, payloads: Payloads, needs_voices: bool = True
    ) -> Iterator[tuple[dict[str, str], Sequence[Utterance]]]:
        voices: dict[str, PromptRow] = {}
        if self.model.takes_voices:
            rows, voices = assign_voices(rows, self._pool, needs_voices)
        for part in shard_slices([row.prompt.id for row in rows], size):
            yield self._describe(rows[part], voices, payloads), rows[part]

    def clips(self, sources: Iterable[tuple[str, str, Source]]) -> tuple[str, list[ClipRow]]:
        """From each clip's id, place and audio: their digest, and the rows that ingest takes."""
        rows = [
            ClipRow(
                id=name,
                where=where,
                path=str(source.file),
                part=source.part,
                sha256=self.digests.of_file(source.file),
            )
            for name, where, source in sources
        ]
        return digest([[row["id"], row["sha256"] + row["part"]] for row in rows]), rows

    @cached_property
    def _pool(self) -> list[Utterance]:
        rows = read_manifest(self.model.voice_pool) if self.model.voice_pool else []
        raise_problems(_audio_problems(rows, "a voice pool", rows))
        return rows

    def _describe(
        self, rows: Sequence[Utterance], voices: dict[str, PromptRow], payloads: Payloads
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
                described[sources], clips = self.clips(
                    (row.prompt.id, row.where, source)
                    for row, source in zip(rows, sources, strict=True)
                    if source
                )
                payloads[described[sources]] = clips
            keys[role] = described[sources]
        return keys


def _shard(
    label: str, keys: dict[str, str], payloads: Payloads, rows: Sequence[Utterance], file: Path
) -> Shard:
    def node[Kind: (Prompts, Ingest)](kind: type[Kind], role: str) -> Kind:
        content = payloads.get(keys[role])
        return kind(label=label, rows=keys[role], content=content, manifest=str(file))

    return Shard(
        label,
        node(Prompts, "prompts"),
        node(Ingest, "recordings"),
        node(Ingest, "voices"),
        node(Ingest, "references"),
        node(Prompts, "voice_texts") if "voice_texts" in keys else None,
        rows,
    )


def _without_absolute_paths(settings: dict[str, Any]) -> dict[str, Any]:
    """The lock is committed, and a digest tells two paths apart as well as their names do."""
    return {
        key: f"sha256:{digest(value)}" if isinstance(value, str) and value[:1] == "/" else value
        for key, value in settings.items()
    }


def _read_splits(manifest: Path, data: DataConfig) -> dict[str, list[Utterance]]:
    utterances = read_manifest(manifest)
    if notice := judged_rows_notice(utterances):
        raise InputError(notice)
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

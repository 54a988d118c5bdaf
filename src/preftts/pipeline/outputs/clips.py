"""Stored audio as clips that are loaded only when they are wanted."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from preftts.evaluation.lineup import Audio
from preftts.pipeline.graph.shards import Shard
from preftts.pipeline.stage import AudioNode
from preftts.pipeline.store import formats


def clips_by_prompt(folders: Iterable[Path]) -> defaultdict[str, list[Audio]]:
    found: defaultdict[str, list[Audio]] = defaultdict(list)
    for folder in folders:
        for clip, prompt in formats.clip_ids(folder):
            found[prompt].append(partial(formats.read_clip, folder.absolute(), clip))
    return found


def own_voices(shards: Sequence[Shard]) -> list[AudioNode]:
    """The voice prompts, where they are not just the recordings."""
    return [shard.voices for shard in shards if shard.voices.id != shard.recordings.id]

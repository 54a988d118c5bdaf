"""Fresh candidates of one model, two to a prompt, for listeners to choose between."""

import math
from dataclasses import replace

from preftts.evaluation.lineup import Item
from preftts.pipeline.execution.on_demand import ensure_built
from preftts.pipeline.graph.study_graph import Round
from preftts.pipeline.outputs.clips import clips_by_prompt, own_voices
from preftts.pipeline.outputs.trained_arm import TrainedArm
from preftts.pipeline.stages.data.select import Select
from preftts.pipeline.store import formats
from preftts.pipeline.store.artifacts import fingerprint

SIDES = ("first", "second")
SHARDS_SAMPLED = 4  # at least; a manifest may be sorted by speaker


def candidate_lineup(name: str, prompts: int) -> tuple[list[Item], list[str]]:
    """On preference prompts. One whose two candidates are the same is left out."""
    arm = TrainedArm.find(name, None)
    experiment, graph = arm.experiment, arm.graph
    every, size = graph.preference, graph.study.data.shard_size
    count = min(len(every), max(SHARDS_SAMPLED, math.ceil(2 * prompts / size)))
    first = math.ceil(prompts / count)
    shards = [
        replace(
            s,
            label=f"listen.{s.label}",
            prompts=Select(label=s.label, prompts=s.prompts, first=first),
        )
        for s in (every[number * len(every) // count] for number in range(count))
    ]
    round_ = Round(arm.checkpoint, replace(graph.study.candidates, candidates=len(SIDES)))
    pools = {shard.label: graph.pool(shard, "synthetic", round_) for shard in shards}
    codes = [arm.run.pinned(pool) for pool in pools.values()]
    audio = [arm.run.pinned(graph.starting.decode(shard, pools[shard.label])) for shard in shards]
    texts, recordings = [s.prompts for s in shards], [s.recordings for s in shards]
    needs = [*audio, *texts, *recordings, *own_voices(shards)]
    ensure_built(experiment, needs, f"Sampling candidates from {name}.")
    codec = fingerprint(experiment.verified(arm.run.codec))
    candidates = {c.id: c for c in formats.read_candidates(list(map(experiment.verified, codes)))}
    heard, recorded, voices = (
        clips_by_prompt(map(experiment.verified, nodes))
        for nodes in (audio, recordings, own_voices(shards))
    )
    items = []
    for key, prompt in formats.read_prompts(list(map(experiment.verified, texts))).items():
        pair = [candidates[f"{key}#{number}"] for number in range(len(SIDES))]
        if pair[0].stream != pair[1].stream:
            rows = [{"codes": c.stream, "truncated": c.truncated, "codec": codec} for c in pair]
            recording, voice = (next(iter(own[key]), None) for own in (recorded, voices))
            clips = dict(zip(SIDES, heard[key], strict=True))
            items.append(Item(prompt, clips, recording, voice, dict(zip(SIDES, rows, strict=True))))
    return items, list(SIDES)

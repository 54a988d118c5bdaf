"""The node that chooses among an arm's checkpoints, on development prompts."""

from preftts.pipeline.graph import Graph
from preftts.pipeline.nodes import Node
from preftts.pipeline.shards import shards_of


def choice_node(graph: Graph, name: str) -> Node:
    arm, shards = graph.study.arms[name], shards_of(graph.shards, "dev")
    unit, guard = arm.schedule.length[0], "nv_cer" if arm.pairs.hears_tags else "cer"
    counts = {"start": 0} | {f"{unit}_{count}": count for count in arm.saved}
    metrics = [guard, *arm.pairs.goals]
    inputs = {
        f"scores:{row}": [
            graph.judge(shard, metrics, "standard", f"{name}_{row}", model)
            for shard in shards[: graph.study.evaluation.choice_shards]
        ]
        for row, count in counts.items()
        for model in [graph.checkpoint(name, count) if count else graph.round_of(name).start]
    }
    params = {"rows": list(counts.items()), "goals": arm.pairs.goals, "guard": guard}
    return Node("choose", name, params, inputs)

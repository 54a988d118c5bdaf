"""A study's pilot: its first prompts through the real stages, to estimate the full run."""

from collections.abc import Iterable
from dataclasses import replace

from preftts.pipeline.graph.shards import Shard, shards_of
from preftts.pipeline.graph.study_graph import Graph, Round
from preftts.pipeline.stage import Node, PromptsNode, between, substituted
from preftts.pipeline.stages.data.condition import Condition
from preftts.pipeline.stages.data.disputed import Disputed
from preftts.pipeline.stages.data.select import Select
from preftts.pipeline.stages.reports.pilot import Pilot
from preftts.pipeline.stages.speech.sample import Sample

PILOT_PROMPTS = 200


def pilot_node(graph: Graph, name: str) -> Pilot:
    study, shards = graph.study, _first_prompts(graph)
    table = max((study.tables[name] for name in graph.tables), key=lambda t: len(t.metrics))
    judged = [graph.judge(s, table.metrics, table.rule, "pilot", graph.start) for s in shards]
    arms = [arm for arm in graph.listed_arms if not study.arms[arm].preferences]
    first, starts = Round(graph.start, study.candidates), [shard.prompts for shard in shards]
    runs = [graph.train(arm, seed) for arm in arms for seed in range(study.arms[arm].seeds)]
    scores = {
        f"{arm}/{origin}": nodes
        for arm in arms
        for origin, nodes in graph.pool_scores(arm, shards, first).items()
    }
    pool: list[Node] = [node for nodes in scores.values() for node in nodes]
    pool += [
        graph.reference(shard, graph.pool(shard, "synthetic", first), first) for shard in shards
    ]
    evaluations = (
        codes
        for node in graph.tables.values()
        for row in (*node.scores.values(), *node.further_seeds.values())
        for score in row
        for codes in score.inputs["candidates"]
    )
    return Pilot(
        label=name,
        prompts=[graph.spoken(shard) for shard in shards],
        codes=[graph.pool(shard, "synthetic", first) for shard in shards],
        judged=judged,
        scores=scores,
        pool_work=between(starts, pool),
        evaluation_work=between(starts, judged),
        # A later round's candidates are taken to cost what the first's do.
        pooled=_texts(codes for run in runs for codes in run.inputs.get("codes", [])),
        evaluated=_texts(evaluations),
        trained_on={arm: [_unfocused(s.prompts) for s in graph.prompts_of(arm)] for arm in arms},
        metrics=table.metrics,
        arms={arm: study.arms[arm] for arm in arms},
        runs=list({graph.train(arm).id: arm for arm in arms}.values()),
        **graph.start.fields,
    )


def _first_prompts(graph: Graph) -> list[Shard]:
    shards, wanted = [], PILOT_PROMPTS
    for shard in shards_of(graph.shards, "preference"):
        if wanted > 0:
            first = Select(label=shard.label, prompts=shard.prompts, first=wanted)
            shards.append(replace(shard, label=f"pilot.{shard.label}", prompts=first))
            wanted -= len(shard.rows) or wanted
    return shards


def _texts(codes: Iterable[Node]) -> list[PromptsNode]:
    """What each distinct sampling reads, without the voices, which counting does not need."""
    sampled = {node.id: node.prompts for node in codes if isinstance(node, Sample)}
    texts = (node.prompts if isinstance(node, Condition) else node for node in sampled.values())
    return list(map(_unfocused, texts))


def _unfocused(texts: PromptsNode) -> PromptsNode:
    """A focused round counts as one on all its prompts, since picking them takes a whole pool."""

    def whole(node: Node) -> Node | None:
        is_focus = isinstance(node, Select) and isinstance(node.subset, Disputed)
        return _unfocused(node.prompts) if isinstance(node, Select) and is_focus else None

    return substituted([texts], whole)[0]

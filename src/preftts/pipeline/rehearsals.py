"""The nodes of a study's preflight and pilot, which find faults and costs before the full run."""

from dataclasses import replace

from preftts.pipeline.config import TRAINED_RECOGNISERS
from preftts.pipeline.data_checks import untrained_tags
from preftts.pipeline.graph import Graph, Round
from preftts.pipeline.nodes import Node, ancestry
from preftts.pipeline.shards import Shard, shards_of
from preftts.scoring.languages import recognisers_are_trusted
from preftts.scoring.registry import QUALITY_SCORERS, RECOGNISERS, SPEAKER_ENCODERS

PILOT_PROMPTS = 200


def preflight_node(graph: Graph, name: str) -> Node:
    foundation, study = graph.foundation, graph.study
    shard = shards_of(graph.shards, "preference")[0]
    rewards = {arm.reward or study.scoring.reward for arm in study.arms.values()}
    recognisers = {study.scoring.judge, study.scoring.tag_judge, *rewards}
    released = sorted(name for name in recognisers if name and name not in TRAINED_RECOGNISERS)
    used = [
        (RECOGNISERS, released),
        (SPEAKER_ENCODERS, [study.scoring.speaker]),
        (QUALITY_SCORERS, study.quality_scorers),
    ]
    scorers = {
        registry.noun: [foundation.weights.identify(scorer, registry) for scorer in names]
        for registry, names in used
    }
    model = foundation.config.model
    params = {
        "scorers": [identity for pairs in scorers.values() for identity, _ in pairs],
        "pitch": study.scoring.pitch,
        "sampling": replace(study.candidates, candidates=1),
        "tags": untrained_tags(foundation, study, graph.shards),
        "spelling": study.spelling.part("corpus", "recogniser"),
    } | foundation.precision
    inputs = {
        "prompts": [foundation.spelt(study, shard.prompts)],
        "texts": [shard.prompts],
        "audio": [shard.recordings],
        "voices": [shard.voices],
        "voice_texts": [foundation.spelt(study, shard.voice_texts)] if shard.voice_texts else [],
        "model": [foundation.pretrained.node] if model.load else [],
        "codec": [foundation.codec] if foundation.backends.codec else [],
    }
    local: dict[str, object] = {
        noun: [loadable for _, loadable in pairs] for noun, pairs in scorers.items()
    }
    # A judge of tags alone need not get the words right.
    only_tags = {study.scoring.tag_judge} - {study.scoring.judge, *rewards}
    unchecked = recognisers if recognisers_are_trusted() else only_tags
    local["unchecked"] = [
        loadable
        for scorer, (_, loadable) in zip(released, scorers[RECOGNISERS.noun], strict=True)
        if scorer in unchecked
    ]
    return Node("trial", name, params, inputs, local)


def pilot_node(graph: Graph, name: str) -> Node:
    study, shards = graph.study, _first_prompts(graph)
    table = max((study.tables[name] for name in graph.tables), key=lambda t: len(t.metrics))
    judged = [
        graph.judge(shard, table.metrics, table.rule, "pilot", graph.start) for shard in shards
    ]
    arms, first = graph.listed_arms, Round(graph.start, study.candidates)
    inputs = {"judged": judged, "prompts": [graph.spoken(shard) for shard in shards]}
    pool = []
    for arm in arms:
        scores = graph.pool_scores(arm, shards, first)
        inputs |= {f"{arm}/{role}": nodes for role, nodes in scores.items()}
        inputs[f"{arm}/prompts"] = [shard.prompts for shard in graph.prompts_of(arm)]
        pool += [node for nodes in scores.values() for node in nodes]
    codes = [graph.pool(shard, "synthetic", first) for shard in shards]
    pool += [graph.reference(shard, "synthetic", first) for shard in shards]
    planned = ancestry(graph.tables.values()).values()
    evaluations = [n for n in planned if n.params.get("sampling") is study.evaluation.sampling]
    # A later round's candidates are taken to cost what the first's do.
    pools = {node.id: node for arm in arms for node in graph.train(arm).inputs["codes"]}
    inputs |= graph.start.inputs | {
        "codes": codes,
        "pool_work": _work_on(shards, pool),
        "evaluation_work": _work_on(shards, judged),
        "pooled": list(map(_texts, pools.values())),
        "evaluated": list(map(_texts, evaluations)),
    }
    params = graph.start.params | {
        "metrics": table.metrics,
        "arms": {arm: study.arms[arm] for arm in arms},
        "runs": {graph.train(arm).id: arm for arm in arms},
    }
    return Node("forecast", name, params, inputs)


def _first_prompts(graph: Graph) -> list[Shard]:
    shards, wanted = [], PILOT_PROMPTS
    for shard in shards_of(graph.shards, "preference"):
        if wanted > 0:
            picked = graph.selected(shard, {"first": wanted}, {})
            shards.append(replace(picked, label=f"pilot.{shard.label}"))
            wanted -= len(shard.rows) or wanted
    return shards


def _texts(sample: Node) -> Node:
    """Its prompts without their voices, which counting them does not need."""
    (prompts,) = sample.inputs["prompts"]
    return prompts.inputs["prompts"][0] if prompts.stage == "condition" else prompts


def _work_on(shards: list[Shard], roots: list[Node]) -> list[Node]:
    """The nodes on the way from the shards' prompts to `roots`."""
    reached = {shard.prompts.id: shard.prompts for shard in shards}
    for name, node in ancestry(roots).items():
        if any(parent.id in reached for parent in node.parents):
            reached[name] = node
    return list(reached.values())

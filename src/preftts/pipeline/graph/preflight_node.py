"""A study's preflight, which finds faults before anything costly starts."""

from dataclasses import replace

from preftts.pipeline.config.sections import TRAINED_RECOGNISERS
from preftts.pipeline.graph.data_checks import untrained_tags
from preftts.pipeline.graph.shards import shards_of
from preftts.pipeline.graph.study_graph import Graph
from preftts.pipeline.stages.reports.preflight import Preflight
from preftts.pipeline.store.migrations import under_former_id
from preftts.scoring.asr.languages import recognisers_are_trusted
from preftts.scoring.registry import QUALITY_SCORERS, RECOGNISERS, SPEAKER_ENCODERS


def preflight_node(graph: Graph, name: str) -> Preflight:
    starting, study, scoring = graph.starting, graph.study, graph.study.scoring
    shard, identify = shards_of(graph.shards, "preference")[0], starting.weights.identify
    of_words = {scoring.judge, *(arm.reward or scoring.reward for arm in study.arms.values())}
    used = {*of_words, scoring.tag_judge or scoring.judge}
    recognisers = {n: identify(n, RECOGNISERS) for n in sorted(used - TRAINED_RECOGNISERS.keys())}
    speaker = identify(scoring.speaker, SPEAKER_ENCODERS)
    quality = [identify(scorer, QUALITY_SCORERS) for scorer in study.quality_scorers]
    node = Preflight(
        label=name,
        prompts=starting.spelt(study, shard.prompts),
        texts=shard.prompts,
        audio=shard.recordings,
        voices=shard.voices,
        voice_texts=[starting.spelt(study, shard.voice_texts)] if shard.voice_texts else [],
        model=[starting.pretrained.node] if starting.backends.model else [],
        codec=[starting.codec] if starting.backends.codec else [],
        scorers=[scorer.identity for scorer in (*recognisers.values(), speaker, *quality)],
        # A judge of tags alone need not get the words right.
        recognisers={
            scorer.name: recognisers_are_trusted() or given not in of_words
            for given, scorer in recognisers.items()
        },
        speaker_encoder=speaker.name,
        quality_scorers=[scorer.name for scorer in quality],
        pitch=scoring.pitch,
        sampling=replace(study.candidates, candidates=1),
        precision=starting.precision,
        tags=untrained_tags(starting, study, graph.shards),
        spelling=study.spelling.part("corpus", "recogniser"),
    )
    return under_former_id(node, starting.lineage)

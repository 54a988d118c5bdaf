"""What must hold between a study's data, its model and its recognisers, before any job starts."""

from collections.abc import Collection, Iterator

from preftts.data.records import HELD_OUT, SPLITS, Utterance
from preftts.data.splits import spoken_text
from preftts.pipeline.config import Study
from preftts.pipeline.foundation import Foundation
from preftts.pipeline.shards import Shards
from preftts.scoring.registry import DECLARE_TAGS, recognisable_tags
from preftts.text.tags import Tags, find_tags


def data_problems(foundation: Foundation, study: Study, shards: Shards) -> Iterator[str]:
    model = foundation.config.model
    phases = [(foundation.config, _rows(foundation.shards, model.pretrain.splits))]
    if not phases[0][1]:
        return  # planned from a lock file, whose data was checked when it was written
    yield from _unheard_speakers(phases[0][1], study, shards)
    phases.append((foundation.config, _rows(foundation.shards, model.sft.splits)))
    if shards is not foundation.shards and (study.data.manifest or foundation.config.data.manifest):
        yield from _leaks([row for _, rows in phases for row in rows], _rows(shards, HELD_OUT))
    if study.uses_tags:
        learnt = {tag for owner, rows in phases for tag in _first_uses(rows, owner.spelling)}
        yield from _tag_problems(learnt, study, shards)


def _rows(shards: Shards, splits: Collection[str]) -> list[Utterance]:
    return [row for split in splits for shard in shards[split] for row in shard.rows]


def _unheard_speakers(pretraining: list[Utterance], study: Study, shards: Shards) -> list[str]:
    training = pretraining + _rows(shards, study.base.splits if study.base else [])
    heard = {row.prompt.speaker for row in training}
    return [
        f"{row.where}: speaker {speaker!r} has no row in the train split, where the model learns "
        'its voices; give some of its rows "split": "train"'
        for speaker, row in {row.prompt.speaker: row for row in _rows(shards, SPLITS)}.items()
        if speaker not in heard
    ]


def _leaks(training: list[Utterance], held_out: list[Utterance]) -> list[str]:
    places = {spoken_text(row): row.where for row in training}
    return [
        f"{row.where}: this held-out text is trained on at {places[text]}"
        for row in held_out
        if (text := spoken_text(row)) in places
    ]


def _first_uses(rows: list[Utterance], tags: Tags) -> dict[str, str]:
    """Where each tag first stands."""
    return {
        tag: row.where
        for row in reversed(rows)
        for tag in find_tags(tags.standardise(row.prompt.text))
    }


def _tag_problems(learnt: set[str], study: Study, shards: Shards) -> Iterator[str]:
    tags, scoring = study.spelling, study.scoring
    by_split: dict[str, dict[str, str]] = {
        split: _first_uses(_rows(shards, [split]), tags) for split in SPLITS
    }
    if unknown := [
        f"{where}: {problem}"
        for uses in by_split.values()
        for tag, where in uses.items()
        for problem in tags.unknown(f"[{tag}]")
    ]:
        yield from unknown
        return

    def within(splits: Collection[str]) -> set[str]:
        return {tag for split in splits for tag in by_split[split]}

    preference, held_out = by_split["preference"], by_split[study.evaluation.split]
    learnt |= within(study.base.splits if study.base else [])
    for tag, where in (held_out | preference).items():
        if tag not in learnt:
            yield f"{where}: the model does not know [{tag}]: no row that it trains on has the tag"
    rewards = {arm.reward or scoring.reward for arm in study.arms.values() if arm.pairs.hears_tags}
    listeners = [(name, preference) for name in sorted(rewards)]
    if study.judges_tags:
        listeners.append((scoring.tag_judge or scoring.judge, held_out))
    for name, uses in listeners:
        trained = study.trained(name)
        known = within(trained.splits) if trained else recognisable_tags(name, tags)
        remedy = "no row that it trains on has the tag" if trained else DECLARE_TAGS
        yield from (
            f"{where}: the recogniser `{name}` does not know [{tag}]: {remedy}"
            for tag, where in uses.items()
            if tag not in known
        )

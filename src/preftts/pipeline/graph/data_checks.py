"""What must hold between a study's data, its model and its recognisers, before any job starts."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from preftts.data.records import HELD_OUT, SPLITS, Utterance
from preftts.data.splits import spoken_text
from preftts.pipeline.config.study import Study
from preftts.pipeline.graph.shards import Shard, Shards
from preftts.pipeline.graph.starting_model import StartingModel
from preftts.scoring.asr.languages import language_problems
from preftts.scoring.metrics.registry import computable, needs_of
from preftts.scoring.registry import DECLARE_TAGS, recognisable_tags
from preftts.text.tags import Tags, find_tags, plain_tags, respell


def data_problems(starting: StartingModel, study: Study, shards: Shards) -> Iterator[str]:
    model = starting.config.model
    if not (_rows(shards, SPLITS) and _rows(starting.shards, SPLITS)):
        return  # planned from a lock file, whose data was checked when it was written
    if model.pretrain and not model.takes_voices:
        yield from _unheard_speakers(_rows(starting.shards, model.pretrain.splits), study, shards)
    if shards is not starting.shards and (study.data.manifest or starting.config.data.manifest):
        yield from _leaks(_trained_on(starting), _rows(shards, HELD_OUT))
    if study.data.manifest and study.preference_hours:
        yield from (
            f"{row.where}: audio is missing, which preference_hours needs"
            for row in _rows(shards, ["preference"])
            if not row.recording
        )
    if not study.uses_tags:
        return
    uses = _first_uses(_rows(shards, SPLITS), study.spelling)
    if unknown := [
        f"{where}: {problem}"
        for tag, where in uses.items()
        for problem in study.spelling.unknown(f"[{tag}]")
    ]:
        yield from unknown
        return
    if not model.load:  # a released model's tokenizer is asked in the preflight
        yield from (
            f"{where}: the model does not know {tag}: no row that it trains on has the tag"
            for tag, where in untrained_tags(starting, study, shards).items()
        )
    yield from _unheard_tags(study, shards)


def preference_file_problems(
    starting: StartingModel, study: Study, shards: Shards, given: list[Shard]
) -> Iterator[str]:
    """Its prompts are held to all that those of the preference split are."""
    yield from _leaks(_rows({"given": given}, ["given"]), _rows(shards, HELD_OUT))
    alone = study.model_copy(update={"preference_hours": None})
    yield from data_problems(starting, alone, shards | {"preference": shards["preference"] + given})


def untrained_tags(starting: StartingModel, study: Study, shards: Shards) -> dict[str, str]:
    """The tags that the model must speak but is not trained on, as it spells them, and where."""
    if not study.uses_tags:
        return {}

    def spelt(rows: list[Utterance], tags: Tags) -> dict[str, str]:
        uses = _first_uses(rows, tags).items()
        return {respell(f"[{tag}]", tags.model_spellings): where for tag, where in uses}

    learnt = spelt(_trained_on(starting), starting.config.spelling)
    learnt |= spelt(_rows(shards, study.base.splits if study.base else []), study.spelling)
    asked = spelt(_rows(shards, ["preference", *_judged_splits(study)]), study.spelling)
    return {tag: where for tag, where in asked.items() if tag not in learnt and plain_tags(tag)}


def _judged_splits(study: Study) -> list[str]:
    return sorted({study.evaluation.split, *map(study.split_of, study.tables.values())})


def _trained_on(starting: StartingModel) -> list[Utterance]:
    model = starting.config.model
    splits = {split for phase in (model.pretrain, model.sft) if phase for split in phase.splits}
    return _rows(starting.shards, sorted(splits))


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


def unknown_languages(study: Study, shards: Shards) -> Iterator[str]:
    """Apart from `data_problems`, since it must not keep a trained arm from being exported."""
    scoring, splits = study.scoring, defaultdict(set)
    for arm in study.arms.values():
        if "transcript" in needs_of(computable(arm.measures)):
            splits[arm.reward or scoring.reward].add("preference")
    if study.tables:
        splits[scoring.judge].update(_judged_splits(study))
    for name in sorted(splits):
        trained = study.trained(name)
        training = _rows(shards, trained.splits) if trained else None
        yield from language_problems(name, _rows(shards, sorted(splits[name])), training)


def _unheard_tags(study: Study, shards: Shards) -> Iterator[str]:
    tags, scoring = study.spelling, study.scoring
    rewards = {arm.reward or scoring.reward for arm in study.arms.values() if arm.hears_tags}
    listeners = [(name, "preference") for name in sorted(rewards)]
    if study.judges_tags:
        listeners += [(scoring.tag_judge or scoring.judge, s) for s in _judged_splits(study)]
    for name, split in listeners:
        if trained := study.trained(name):
            known = set(_first_uses(_rows(shards, trained.splits), tags))
        else:
            known = recognisable_tags(name, tags)
        remedy = "no row that it trains on has the tag" if trained else DECLARE_TAGS
        yield from (
            f"{where}: the recogniser `{name}` does not know [{tag}]: {remedy}"
            for tag, where in _first_uses(_rows(shards, [split]), tags).items()
            if tag not in known
        )

"""Training a model in place, on preference sets or on its own rollouts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Required, TypedDict, Unpack

from pydantic import NonNegativeFloat

from preftts.api.arguments import RowsOrFile, metric_names, rows_or_file
from preftts.api.models import CLIPS_AT_A_TIME, Model, prompts_of, voice_of
from preftts.api.scores import Scorers, score_options
from preftts.common.errors import InputError, raise_problems
from preftts.common.validation import validated
from preftts.data.audio import Waveform
from preftts.data.audio.recordings import read_recording
from preftts.data.codes import checked_codes
from preftts.data.json_lines import name_field, repeated_ids
from preftts.data.manifests.reading import read_manifest
from preftts.data.records import Candidate, Utterance
from preftts.models.lm.teacher_forcing import Example
from preftts.preference.groups import Member, PreferenceSet, grouped
from preftts.preference.rule import PairRule, needs_voicing
from preftts.sampling.settings import SAMPLERS, Sampling
from preftts.scoring.faults.names import FAULTS
from preftts.scoring.metrics.built_in import GUARDS
from preftts.scoring.metrics.metric import Metric
from preftts.training import online
from preftts.training.completions import training_sets
from preftts.training.logprobs import frozen_logprobs
from preftts.training.loop import History, Run
from preftts.training.lora import adapted
from preftts.training.preference import train_on_preferences
from preftts.training.settings import (
    BATCH_TOKENS,
    Lora,
    PreferenceLoss,
    Schedule,
    with_usual_settings,
)
from preftts.training.trackers import Tracker, tracking

GROUP_SIZE = 8


class TrainingOptions(TypedDict, total=False):
    schedule: Required[Mapping[str, Any]]
    lora: Mapping[str, Any] | None
    seed: int
    batch_tokens: int | None
    gradient_checkpointing: bool
    log_with: Sequence[Tracker]
    log_project: str


def train(
    model: Model,
    rows: RowsOrFile,
    sets: Iterable[Mapping[str, Any]],
    *,
    loss: Mapping[str, Any] | None = None,
    **options: Unpack[TrainingOptions],
) -> History:
    """Train `model` in place on the `sets` of sampled `rows`, and return each step's values.

    `schedule`, `loss` and `lora` are as in an arm. The reference is the model as it is now.
    """
    settings = validated(PreferenceLoss, with_usual_settings(loss or {}), "loss")
    if settings.is_online:
        raise InputError(f"{settings.objective} samples for itself: call preftts.train_online")
    if not (named := validated(list[PreferenceSet], list(sets), "sets")):
        raise InputError("there are no sets to train on")
    given = read_manifest(rows_or_file(rows), unique_ids=False)
    lm, used = model.lm, _named_rows(given, named, needs_both=settings.takes != "labels")
    prompts = prompts_of(model, {prompt_id: row for (prompt_id, _), row in used.items()})
    candidates = [_candidate(row, prompt_id, model) for (prompt_id, _), row in used.items()]
    examples = [Example.of(lm, prompts[candidate.prompt_id], candidate) for candidate in candidates]
    with _training(model, settings, **options) as (schedule, run):
        logprobs = frozen_logprobs(lm, examples, CLIPS_AT_A_TIME, run)
        members = (
            Member(c.id, c.prompt_id, candidate=c, reference_logprob=logprob)
            for c, logprob in zip(candidates, logprobs, strict=True)
        )
        ready = training_sets(lm, prompts, grouped(members), named)
        return train_on_preferences(lm, ready, settings, schedule, run)


def train_online(
    model: Model,
    rows: RowsOrFile,
    rewards: Mapping[str | Metric, float],
    *,
    candidates: Mapping[str, Any] | None = None,
    loss: Mapping[str, Any] | None = None,
    scorers: Scorers | None = None,
    faults: Sequence[str] = FAULTS,
    sampling_batch: int = 256,
    **options: Unpack[TrainingOptions],
) -> History:
    """Train `model` in place by GRPO on the prompts in `rows`, and return each step's values.

    `rewards` gives each metric its weight, and `scorers` holds options of `score`.
    """
    from preftts.preference.rollouts import RolloutRewards
    from preftts.scoring import scorers as loaded
    from preftts.scoring.files import reference_problems

    settings = validated(
        PreferenceLoss, with_usual_settings({"objective": "grpo", **(loss or {})}), "loss"
    )
    sampling = validated(Sampling, {"candidates": GROUP_SIZE, **(candidates or {})}, "candidates")
    if not (settings.is_online and sampling.candidates > 1 and sampling.temperature):
        raise InputError("train_online needs an online objective, two candidates and a temperature")
    names = metric_names(rewards)
    rule = validated(
        PairRule, {"strategy": "combined", "metrics": names, "faults": faults}, "rewards"
    )
    weights = validated(list[NonNegativeFloat], list(rewards.values()), "rewards")
    if not any(weights):
        raise InputError("rewards cannot all be 0")
    scoring = score_options([*rule.measures, *GUARDS], **scorers or {})
    scoring = replace(scoring, needs_voicing=needs_voicing(scoring.metrics))
    asked = {
        row.prompt.id: replace(row, reference_audio=row.reference_audio or row.audio)
        for row in read_manifest(rows_or_file(rows))
    }
    raise_problems(
        [f"{r.where}: {p}" for r in asked.values() for p in reference_problems(r, scoring)]
    )

    def references(name: str) -> tuple[Waveform | None, Waveform | None]:
        row = asked[name]
        recording = read_recording(row.reference_audio, row.where) if row.reference_audio else None
        return voice_of(row) or recording, recording

    reward = RolloutRewards(
        model.codec,
        loaded.Scorers(scoring),
        {name: row.prompt for name, row in asked.items()},
        references,
        rule,
        dict(zip(rule.axes, weights, strict=True)),
    )
    prompts, sampler = list(prompts_of(model, asked).values()), SAMPLERS.get("batched")
    environment = online.Environment(prompts, sampler, sampling, sampling_batch, reward)
    with _training(model, settings, **options) as (schedule, run):
        return online.train_online(model.lm, environment, settings, schedule, run)


@contextmanager
def _training(
    model: Model,
    loss: PreferenceLoss,
    *,
    schedule: Mapping[str, Any],
    lora: Mapping[str, Any] | None = None,
    seed: int = 0,
    batch_tokens: int | None = BATCH_TOKENS,
    gradient_checkpointing: bool = False,
    log_with: Sequence[Tracker] = (),
    log_project: str = "preftts",
) -> Iterator[tuple[Schedule, Run]]:
    """Afterwards the model is whole again, with any adapter merged."""
    lm, steps = model.lm, validated(Schedule, schedule, "schedule")
    adapter = adapted(lm, None if lora is None else validated(Lora, lora, "lora"), seed)
    run = Run(seed, str(lm.backbone.device), precision=model.precision, batch_tokens=batch_tokens)
    try:
        logged = {"loss": vars(loss), "schedule": vars(steps)}
        with tracking(log_with, log_project, "train", logged) as log:
            yield steps, replace(run, gradient_checkpointing=gradient_checkpointing, log=log)
    finally:
        lm.module.zero_grad()
        if adapter:
            adapter.merge()
            lm.module.requires_grad_(True)


def _named_rows(
    rows: Sequence[Utterance], sets: Sequence[PreferenceSet], needs_both: bool
) -> dict[tuple[str, str], Utterance]:
    """The rows that the sets name, by prompt and id."""
    keyed = [((name_field(row.row, "prompt_id") or "", row.prompt.id), row) for row in rows]
    found, problems = dict(keyed), repeated_ids(("/".join(key), row.where) for key, row in keyed)
    wanted = dict.fromkeys((s.prompt_id, name) for s in sets for name in (*s.chosen, *s.rejected))
    problems += [
        f"no row has the prompt_id {p!r} and the id {n!r}" for p, n in wanted if (p, n) not in found
    ]
    problems += [
        f"the set of {s.prompt_id!r} lacks a side"
        for s in sets
        if not (all if needs_both else any)((s.chosen, s.rejected))
    ]
    first: dict[str, Utterance] = {}
    for (prompt_id, _), row in keyed:
        if (
            earlier := first.setdefault(prompt_id, row)
        ).prompt.text != row.prompt.text and prompt_id:
            problems.append(f"{row.where}: this prompt has another text at {earlier.where}")
    raise_problems(problems)
    return {key: found[key] for key in wanted}


def _candidate(row: Utterance, prompt_id: str, model: Model) -> Candidate:
    try:
        codes = checked_codes(row.row.get("codes"), model.codec.codebooks, model.lm.code_count)
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from error
    return Candidate(row.prompt.id, prompt_id, codes, row.row.get("truncated") is True)

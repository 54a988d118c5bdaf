"""Train the language model: pretraining, SFT, and one arm on its preference sets."""

import shutil
from typing import TYPE_CHECKING

import pandas as pd
import torch

from preftts.data.json_lines import read_rows
from preftts.data.records import Candidate, Prompt
from preftts.errors import InputError
from preftts.models.llama import LlamaSpeechLM
from preftts.models.mimi import Mimi
from preftts.models.protocols import SpeechLM
from preftts.models.settings import LlamaShape
from preftts.models.world_codec import WorldCodec
from preftts.pipeline import formats
from preftts.pipeline.backends import ADAPTER
from preftts.pipeline.job import Job
from preftts.pipeline.origins import member_id, role
from preftts.pipeline.stages.runs import load_codec, load_model, start_folder, training_run
from preftts.pipeline.store import link_tree
from preftts.preference.records import ORIGINS, PreferenceSet
from preftts.training.joining import JoinedExamples
from preftts.training.logprobs import Example, frozen_logprobs
from preftts.training.loop import History
from preftts.training.preference import Member, TrainingSet, train_on_preferences
from preftts.training.settings import Lora, PreferenceLoss, Schedule
from preftts.training.supervised import train_supervised

if TYPE_CHECKING:
    from preftts.training.lora import Adapter


def pretrain(job: Job) -> None:
    prompts = list(formats.read_prompts(job.inputs["prompts"]).values())
    codec, shape = load_codec(job), LlamaShape(**job.params["shape"])
    codebook = codec.codebook if isinstance(codec, WorldCodec | Mimi) else None
    torch.manual_seed(job.params["seed"])
    _supervise(job, LlamaSpeechLM.untrained(shape, prompts, codec.code_count, codebook))


def sft(job: Job) -> None:
    _supervise(job, load_model(job))


def finetune(job: Job) -> None:
    """SFT on a corpus that may bring new tags and speakers."""
    model = load_model(job)
    torch.manual_seed(job.params["seed"])
    grew = model.learn_names(list(formats.read_prompts(job.inputs["prompts"]).values()))
    _supervise(job, model, new_tokens=grew)


def reference(job: Job) -> None:
    """The starting model's log-probability of every candidate, once for all arms."""
    model, (prompts, candidates) = load_model(job), _prompts_and_codes(job)
    examples = {c.id: Example.of(model, prompts[c.prompt_id], c) for c in candidates}
    logprobs = frozen_logprobs(
        model, list(examples.values()), job.compute.scoring_batch, training_run(job)
    )
    rows = ({"id": name, "logprob": value} for name, value in zip(examples, logprobs, strict=True))
    formats.write_rows(job.out, "logprobs", rows)


def train(job: Job) -> None:
    model, saved = load_model(job), job.scratch / "checkpoints"
    loss, schedule = PreferenceLoss(**job.params["loss"]), Schedule(**job.params["schedule"])
    sets = _training_sets(job, model)
    start = start_folder(job)
    if "lora" in job.params and start and (start / ADAPTER).exists() and job.process == 0:
        # An earlier round's adapter is merged, so that the new one stands on whole weights.
        shutil.rmtree(start := job.scratch / "start", ignore_errors=True)
        model.save(start)
    adapter = _adapter(job, model)
    checkpoints = [(step, f"step_{step}") for step in job.params["saved_steps"]] + [
        (step, f"epoch_{epoch}") for epoch, step in enumerate(schedule.epoch_ends(len(sets)), 1)
    ]

    def save(step: int) -> None:
        for folder in (saved / name for due, name in checkpoints if step == due):
            shutil.rmtree(folder, ignore_errors=True)  # left by an interrupted run
            if adapter and start:
                link_tree(start, folder)
            if adapter:
                adapter.save(folder / ADAPTER)
            else:
                model.save(folder)

    history = train_on_preferences(model, sets, loss, schedule, training_run(job), save)
    if job.process == 0:
        _write_history(job, history)
        link_tree(saved, job.out)


def _supervise(job: Job, model: SpeechLM, new_tokens: bool = False) -> None:
    schedule, (prompts, encoded) = Schedule(**job.params["schedule"]), _prompts_and_codes(job)
    joining = job.params.get("join", 1), job.params.get("join_others", 0.0)
    examples = JoinedExamples(model, prompts, encoded, *joining)
    if not (recordings := len({candidate.prompt_id for candidate in encoded})):
        raise InputError("no row of the splits that this phase trains on has a recording")
    print(f"{recordings} of {formats.count_rows(job.inputs['prompts'], 'prompts')} rows have audio")
    noise = job.params["code_noise"]
    adapter = _adapter(job, model)
    if new_tokens:
        model.backbone.get_input_embeddings().requires_grad_(True)
    # An epoch is as long as the recordings, however many shifts each was encoded at.
    steps = schedule.over(recordings)
    history = train_supervised(model, examples, steps, noise, training_run(job))
    if job.process:
        return
    _write_history(job, history)
    if adapter:
        adapter.merge()  # so that an arm's adapter never stands on another
    model.save(job.out / "{}_{}".format(*schedule.length))


def _adapter(job: Job, model: SpeechLM) -> Adapter | None:
    if "lora" not in job.params:
        return None
    from preftts.training.lora import Adapter

    torch.manual_seed(job.params["seed"])
    return Adapter(model, Lora(**job.params["lora"]))


def _prompts_and_codes(job: Job) -> tuple[dict[str, Prompt], list[Candidate]]:
    prompts = formats.read_prompts(job.inputs["prompts"])
    candidates = formats.read_candidates(job.inputs["codes"])
    return prompts, [candidate for candidate in candidates if candidate.prompt_id in prompts]


def _training_sets(job: Job, model: SpeechLM) -> list[TrainingSet]:
    sets, _ = read_rows(job.input("sets") / "sets.jsonl", lambda row, _: PreferenceSet(**row))
    wanted = {name for s in sets for name in (*s.chosen, *s.rejected)}
    prompts, members = formats.read_prompts(job.inputs["prompts"]), {}
    for origin in ORIGINS:
        codes, logprobs = (
            job.inputs.get(role(name, origin), []) for name in ("codes", "reference")
        )
        known = {row["id"]: row["logprob"] for row in formats.read_rows(logprobs, "logprobs")}
        for candidate in formats.read_candidates(codes):
            name = member_id(origin, candidate.id, candidate.prompt_id)
            if name in wanted and name not in members:  # of a recording's shifts, the first
                example = Example.of(model, prompts[candidate.prompt_id], candidate)
                members[name] = Member(example, known[candidate.id])
    return [
        TrainingSet([members[name] for name in s.chosen], [members[name] for name in s.rejected])
        for s in sets
    ]


def _write_history(job: Job, history: History) -> None:
    pd.DataFrame(history).to_csv(job.out / "history.csv", index=False, float_format="%.6g")

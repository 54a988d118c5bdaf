"""Our trainer beside TRL's `DPOTrainer`: five arms on one pool, reference pass included."""

import copy
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import torch
from datasets import Dataset, disable_progress_bars
from large_model import LargeModel, prompts_lasting
from race import OURS, Lap, Result, race, require, result
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from trl import DPOConfig, DPOTrainer

from preftts.data.records import Candidate
from preftts.from_scratch.llama import LlamaSpeechLM
from preftts.models.lm.teacher_forcing import Example
from preftts.sampling.sampler import sample
from preftts.training.completions import Completion, TrainingSet
from preftts.training.logprobs import frozen_logprobs
from preftts.training.loop import Run
from preftts.training.preference import train_on_preferences
from preftts.training.settings import PreferenceLoss, Schedule

CANDIDATES = 10
LOSS = PreferenceLoss(dpo_weight=10, ce_weight=1, beta=0.1, ce_reduction="token_mean")  # TRL's mean

Pairs = list[list[int]]  # the places of a chosen and a rejected example in the pool


@dataclass(frozen=True)
class Task:
    model: LlamaSpeechLM
    pool: Sequence[Example]  # each prompt's candidates in turn
    schedule: Schedule
    run: Run = field(default_factory=Run)
    arm_count: int = 5

    @property
    def arms(self) -> list[Pairs]:
        rng, starts = np.random.default_rng(0), range(0, len(self.pool), CANDIDATES)
        return [
            [(start + rng.choice(CANDIDATES, 2, replace=False)).tolist() for start in starts]
            for _ in range(self.arm_count)
        ]


@dataclass(frozen=True)
class Trained:
    reference: float  # the starting model's log-probability of the first chosen example
    stepping: float  # seconds, without setting up or the reference pass


def train_small() -> Result:
    """Three visits to each pair, as in the demo."""
    from subjects import demo, demo_model, demo_prompts  # the rest runs without the workflow

    model = demo_model()
    prompts = {prompt.id: prompt for prompt in demo_prompts(model, 32)}
    candidates = sample(model, list(prompts.values()), demo().config.candidates, seed=0)
    pool = [
        Example.of(model, prompts[c.prompt_id], replace(c, truncated=False)) for c in candidates
    ]
    return _compare(Task(model, pool, Schedule(steps=6, learning_rate=1e-4, batch_size=16)))


def train_large() -> Result:
    """One visit to each pair, as in the papers."""
    model, schedule = LargeModel(), Schedule(steps=1, learning_rate=1e-6, batch_size=2)
    return _compare(Task(model, random_pool(model, [2, 5]), schedule))


def random_pool(model: LargeModel, seconds: Sequence[float]) -> list[Example]:
    rng = np.random.default_rng(0)
    return [
        Example.of(model, prompt, Candidate("", "", codes.tolist(), False))
        for prompt in prompts_lasting(seconds)
        for stretch in rng.uniform(0.85, 1.15, CANDIDATES)
        for codes in [rng.integers(model.code_count, size=int(stretch * int(prompt.text)))]
    ]


def _compare(task: Task) -> Result:
    laps = race(contenders(task))
    check_agreement(task, laps, 1e-4)
    return result(laps)


def contenders(task: Task) -> dict[str, Callable[[], Trained]]:
    disable_progress_bars()
    words = Tokenizer(
        models.WordLevel({str(n): n for n in range(task.model.module.config.vocab_size)}, "0")
    )
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    end = str(task.model.end_class)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, eos_token=end, pad_token=end)
    # Marking the number as special would cut it out of every longer number.
    tokenizer.split_special_tokens = True
    return {OURS: partial(_ours, task), "trl": partial(_trl, task, tokenizer)}


def check_agreement(task: Task, laps: Mapping[str, Lap], tolerance: float) -> None:
    theirs = _whole_vocabulary(task, task.arms[0][0][0])
    require(
        np.isclose(laps["trl"].output.reference, theirs[0], rtol=tolerance), "what TRL is given"
    )
    require(np.isclose(laps[OURS].output.reference, theirs[1], rtol=tolerance), "log-probabilities")


def _ours(task: Task) -> Trained:
    logprobs = frozen_logprobs(task.model, task.pool, CANDIDATES, task.run)
    members = list(map(Completion, task.pool, logprobs, strict=True))
    stepping = 0.0
    for pairs in task.arms:
        sets = [TrainingSet([members[a]], [members[b]]) for a, b in pairs]
        policy, started = copy.deepcopy(task.model), time.perf_counter()
        train_on_preferences(policy, sets, LOSS, task.schedule, task.run)
        stepping += time.perf_counter() - started
    return Trained(logprobs[task.arms[0][0][0]], stepping)


def _trl(task: Task, tokenizer: PreTrainedTokenizerFast) -> Trained:
    arms = [_trl_arm(task, tokenizer, pairs) for pairs in task.arms]
    return Trained(arms[0].reference, sum(arm.stepping for arm in arms))


def _trl_arm(task: Task, tokenizer: PreTrainedTokenizerFast, pairs: Pairs) -> Trained:
    """At its quickest: the reference computed once, and no recomputing of activations."""

    def spelt(ids: torch.Tensor) -> str:
        return "".join(f" {number}" for number in ids.tolist())

    rows = [
        {"prompt": spelt(task.pool[a].prompt_ids)}
        | {"chosen": spelt(task.pool[a].targets), "rejected": spelt(task.pool[b].targets)}
        for a, b in pairs
    ]
    with tempfile.TemporaryDirectory() as folder:
        settings = DPOConfig(
            folder,
            loss_type=["sigmoid", "sft"],
            loss_weights=[LOSS.dpo_weight, LOSS.ce_weight],
            beta=LOSS.beta,
            max_steps=task.schedule.steps,
            learning_rate=task.schedule.learning_rate,
            per_device_train_batch_size=task.schedule.batch_size,
            precompute_ref_log_probs=True,
            activation_checkpointing=False,
            save_strategy="no",
            disable_tqdm=True,
            bf16=task.run.precision == "bfloat16",
            use_cpu=task.run.device == "cpu",
        )
        policy = copy.deepcopy(task.model.module)
        trainer = DPOTrainer(
            policy,
            None,
            settings,
            train_dataset=Dataset.from_list(rows),
            processing_class=tokenizer,
        )
        stepping = trainer.train().metrics["train_runtime"]
        trainer.accelerator.free_memory()
        return Trained(float(trainer.train_dataset[0]["ref_chosen_logps"]), stepping)


@torch.inference_mode()
def _whole_vocabulary(task: Task, place: int) -> list[float]:
    """An example's log-probability by transformers alone: over all tokens, and over speech."""
    example = task.pool[place]
    ids = torch.cat([example.prompt_ids, example.input_codes]).to(task.run.device)
    logits = task.model.module(ids[None]).logits[0, -len(example.targets) :].cpu()
    return [
        -torch.nn.functional.cross_entropy(kept, example.targets, reduction="sum").item()
        for kept in (logits, logits[:, : task.model.end_class + 1])
    ]

"""Each trainer's loss and gradients beside TRL's, on the same weights and tokens."""

import copy
import math

import pytest
import torch
from builders import PlainLM
from datasets import Dataset
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from trl import DPOConfig, DPOTrainer, GRPOConfig, GRPOTrainer, KTOConfig, KTOTrainer
from trl.experimental.cpo import CPOConfig, CPOTrainer

from preftts.data.codes import frames_of
from preftts.data.records import Candidate, Prompt
from preftts.models.lm.teacher_forcing import Example
from preftts.preference.groups import Member, Rewarded
from preftts.preference.rewards import advantages, group_rewards
from preftts.sampling.settings import Sampling
from preftts.scoring.metrics.metric import Metric
from preftts.training.completions import Completion, TrainingSet
from preftts.training.logprobs import frozen_logprobs
from preftts.training.loop import MAX_GRADIENT_NORM, Run
from preftts.training.online import Environment, train_online
from preftts.training.preference import train_on_preferences
from preftts.training.settings import PreferenceLoss, Schedule, with_usual_settings

END = 23
PAIRS = [("1 2 3", [4, 5, 6], [7, 8, 9, 10, 11]), ("12", [13, 14, 15, 16], [17])]
ON_CPU = {"bf16": False, "use_cpu": True, "activation_checkpointing": False}


@pytest.fixture
def tokenizer():
    words = Tokenizer(models.WordLevel({str(i): i for i in range(24)}, unk_token="0"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words)
    tokenizer.eos_token, tokenizer.pad_token = str(END), "0"  # as arguments, they would split "10"
    return tokenizer


def spell(codes):
    return "".join(f" {code}" for code in [*codes, END])


def weights(seed):
    return PlainLM(seed=seed).module


def last_step(train, seeds, **loss):
    """Our loss and gradients, with each step taken from the weights of the next seed."""
    model = PlainLM(seed=seeds[0])

    def change_weights(step):
        if step < len(seeds):
            model.module.load_state_dict(weights(seeds[step]).state_dict())

    settings, schedule = PreferenceLoss(**with_usual_settings(loss)), Schedule(len(seeds), 1e-3, 2)
    logged = train(model, settings, schedule, Run(), change_weights)[-1]
    return logged, [parameter.grad for parameter in model.module.parameters()]


def on_sets(rows):
    """Each row is a prompt, then its chosen and its rejected codes, or None."""

    def train(model, *rest):
        def side(prompt, codes, reward):
            example = Example.of(model, Prompt("p", prompt), Candidate("c", "p", codes or []))
            (logprob,) = frozen_logprobs(model, [example], 1, Run())
            return [Completion(example, logprob, rewards={"r": reward})] if codes else []

        sets = [TrainingSet(side(p, good, 1), side(p, bad, 0)) for p, good, bad in rows]
        return train_on_preferences(model, sets, *rest)

    return train


def assert_same(ours, loss, module, offset=0.0):
    logged, gradients = ours
    loss.backward()
    torch.nn.utils.clip_grad_norm_(module.parameters(), MAX_GRADIENT_NORM)
    assert logged["loss"] == pytest.approx(loss.item() + offset, rel=1e-4, abs=1e-6)
    assert max(gradient.abs().max() for gradient in gradients) > 1e-3
    for gradient, theirs in zip(gradients, module.parameters(), strict=True):
        torch.testing.assert_close(gradient, theirs.grad, rtol=1e-3, atol=1e-5)


def loss_on_all(trainer):
    return trainer.compute_loss(trainer.model, trainer.data_collator(list(trainer.train_dataset)))


def paired(rows):
    return Dataset.from_list(
        [{"prompt": p, "chosen": spell(c), "rejected": spell(r)} for p, c, r in rows]
    )


def dpo_loss(policy, rows, tokenizer, folder, **config):
    settings = DPOConfig(str(folder), beta=0.1, **ON_CPU, **config)
    return loss_on_all(
        DPOTrainer(
            policy, weights(2), settings, train_dataset=paired(rows), processing_class=tokenizer
        )
    )


@pytest.mark.parametrize(
    ("objective", "name", "weight", "ce_weight"),
    [("dpo", "sigmoid", 10, 1), ("dpo", "sigmoid", 1, 0), ("ipo", "ipo", 1, 0.2)],
)
def test_dpo_and_ipo(objective, name, weight, ce_weight, tokenizer, tmp_path):
    terms = {"loss_type": [name, "sft"], "loss_weights": [weight, ce_weight]}
    theirs = dpo_loss(policy := weights(1), PAIRS, tokenizer, tmp_path, **terms)
    own = {"dpo_weight": weight, "ce_weight": ce_weight, "ce_reduction": "token_mean"}
    assert_same(last_step(on_sets(PAIRS), [2, 1], objective=objective, **own), theirs, policy)


def test_rpo_is_dpo_on_a_pair_and_its_swap(tokenizer, tmp_path):
    share = 1 / (1 + math.exp(-2 * 0.5))  # equal gaps all stand at the median
    swapped, policy = [(p, r, c) for p, c, r in PAIRS], weights(1)
    both = (dpo_loss(policy, rows, tokenizer, tmp_path) for rows in (PAIRS, swapped))
    theirs = share * next(both) + (1 - share) * next(both)
    entropy = -share * math.log(share) - (1 - share) * math.log(1 - share)
    ours = last_step(on_sets(PAIRS), [2, 1], objective="rpo", beta=0.1, eta=2)
    assert_same(ours, theirs, policy, offset=-entropy)


def test_simpo(tokenizer, tmp_path):
    own = {"loss_type": "simpo", "cpo_alpha": 0, "beta": 2, "simpo_gamma": 1}
    tokenizer.bos_token = "1"  # which it would put before every prompt that lacks it
    rows = [(f"1 {prompt}", *sides) for prompt, *sides in PAIRS]
    settings = CPOConfig(str(tmp_path), **own, **ON_CPU)
    trainer = CPOTrainer(
        weights(1), settings, train_dataset=paired(rows), processing_class=tokenizer
    )
    ours = last_step(on_sets(rows), [2, 1], objective="simpo")
    assert_same(ours, loss_on_all(trainer), trainer.model)


def test_kto(tokenizer, tmp_path):
    rows, baselines = [(*PAIRS[0][:2], None), (PAIRS[1][0], None, PAIRS[1][2])], []
    data = [{"prompt": p, "completion": spell(c or r), "label": bool(c)} for p, c, r in rows]
    for reference, policy in ((2, 1), (1, 2)):
        settings = KTOConfig(
            str(tmp_path), undesirable_weight=1.5, per_device_train_batch_size=2, **ON_CPU
        )
        trainer = KTOTrainer(
            weights(policy),
            weights(reference),
            settings,
            train_dataset=Dataset.from_list(data),
            processing_class=tokenizer,
        )
        ours = last_step(on_sets(rows), [reference, policy], objective="kto", bad_weight=1.5)
        assert_same(ours, loss_on_all(trainer), trainer.model)
        baselines.append(ours[0]["baseline"])
    assert min(baselines) == 0 < max(baselines)


@pytest.mark.parametrize("beta", [0, 0.1])
def test_grpo_with_its_advantages(beta, tokenizer, tmp_path):
    def evens(completion_ids, **_):
        return [float(sum(code % 2 == 0 for code in ids)) for ids in completion_ids]

    prompts = [Prompt(text, text) for text, *_ in PAIRS]
    weights(2).save_pretrained(tmp_path / "reference")  # TRL loads the reference by its name
    settings = GRPOConfig(
        str(tmp_path),
        per_device_train_batch_size=8,
        num_generations=4,
        max_completion_length=9,
        temperature=0.8,
        beta=beta,
        num_iterations=2,  # so that it keeps the sampling weights' log-probabilities
        use_bias_correction_kl=False,
        **ON_CPU,
    )
    asked = [{"prompt": prompt.text} for prompt in prompts for _ in range(4)]
    trainer = GRPOTrainer(
        str(tmp_path / "reference"),
        evens,
        settings,
        train_dataset=Dataset.from_list(asked),
        processing_class=tokenizer,
    )
    trainer.model.train().load_state_dict(weights(3).state_dict())
    batch = trainer._generate_and_score_completions(copy.deepcopy(asked))
    trainer.model.load_state_dict(weights(1).state_dict())
    trainer.current_gradient_accumulation_steps = 1
    drawn = [
        ids[mask.bool()].tolist()
        for ids, mask in zip(batch["completion_ids"], batch["completion_mask"], strict=True)
    ]
    groups = {
        prompt.id: [
            Candidate(str(n), prompt.id, frames_of([c for c in ids if c != END]), END not in ids)
            for n, ids in enumerate(drawn[4 * number : 4 * number + 4])
        ]
        for number, prompt in enumerate(prompts)
    }

    def reward(candidates):
        rewarded = []
        for group in (candidates[:4], candidates[4:]) if candidates else ():
            scores = evens([candidate.stream for candidate in group])
            members = [Member(str(n), "p", {"evens": score}) for n, score in enumerate(scores)]
            found = advantages(
                members, group_rewards(members, [Metric("evens", "higher")]), {"evens": 1}
            )
            rewarded += [Rewarded(advantage, False, {}) for advantage in found]
        return rewarded

    def sampler(model, own, *_):
        return [candidate for prompt in own for candidate in groups[prompt.id]]

    environment = Environment(prompts, sampler, Sampling(4, 0.8), 8, reward)
    ours = last_step(
        lambda model, *rest: train_online(model, environment, *rest),
        [2, 3, 1],
        objective="grpo",
        beta=beta,
    )
    assert_same(ours, trainer._compute_loss(trainer.model, batch), trainer.model)
    theirs = {name: values[-1] for name, values in trainer._metrics["train"].items()}
    assert theirs["clip_ratio/region_mean"] > 0
    assert ours[0]["entropy"] == pytest.approx(theirs["entropy"], rel=1e-4)
    assert not beta or ours[0]["kl"] == pytest.approx(theirs["kl"], rel=1e-4)

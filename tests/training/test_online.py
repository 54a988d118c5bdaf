import threading
from itertools import groupby
from statistics import fmean

import pytest
import tiny_models
import torch
from builders import ONLINE_PROMPTS, PlainLM, rewarding_even_codes

from preftts.data.records import Prompt
from preftts.models.registry import load_lm
from preftts.sampling.sampler import sample
from preftts.sampling.settings import Sampling
from preftts.training.loop import Run
from preftts.training.lora import adapted
from preftts.training.online import Environment, train_online
from preftts.training.settings import Lora, PreferenceLoss, Schedule, with_usual_settings

GRPO = PreferenceLoss(**with_usual_settings({"objective": "grpo", "beta": 0.01}))
SCHEDULE = Schedule(30, 1e-2, 4)


def share_of_even_codes(model):
    candidates = sample(model, ONLINE_PROMPTS, Sampling(16, max_tokens=8), seed=99)
    return fmean(code % 2 == 0 for candidate in candidates for code in candidate.stream)


@pytest.mark.parametrize(
    ("lora", "options"),
    [
        (None, {}),
        (Lora(rank=4), {"gradient_checkpointing": True, "batch_tokens": 100}),
        (Lora(rank=4), {"precision": "bfloat16"}),
    ],
)
def test_rollouts_follow_the_weights_towards_the_reward(lora, options):
    before = share_of_even_codes(model := PlainLM())
    adapted(model, lora, seed=0)
    history = train_online(model, rewarding_even_codes(), GRPO, SCHEDULE, Run(**options))
    assert history[0]["kl"] == 0 < history[-1]["kl"]
    assert fmean(row["evens"] for row in history[-5:]) > before + 0.2
    assert before < 0.65


def test_the_ce_term_alone_teaches_each_groups_best():
    loss = PreferenceLoss(0, 1, 0, objective="grpo", takes="advantages")
    before = share_of_even_codes(model := PlainLM())
    train_online(model, rewarding_even_codes(), loss, SCHEDULE, Run())
    assert share_of_even_codes(model) > before + 0.2


def test_an_adapter_is_sampled_as_if_it_were_merged():
    adapter = adapted(model := PlainLM(), Lora(rank=2), seed=0)
    untrained = sample(model, ONLINE_PROMPTS, settings := Sampling(4, max_tokens=12), 0)
    for name, parameter in model.module.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter, std=0.1)
    apart = sample(model, ONLINE_PROMPTS, settings, 0)
    adapter.merge()
    assert untrained != apart == sample(model, ONLINE_PROMPTS, settings, 0)


@pytest.mark.parametrize("lora", [None, Lora(rank=2)])
def test_a_killed_run_ends_as_a_whole_one_and_repeats_one_batch(lora, tmp_path):
    def train(run, after_step=lambda step: None):
        adapted(model := PlainLM(), lora, seed=0)
        environment = rewarding_even_codes(sampled := [])
        history = train_online(model, environment, GRPO, Schedule(6, 1e-2, 4), run, after_step)
        return model.module.state_dict(), history, sampled

    def kill(step):
        if step == 4:
            raise KeyboardInterrupt

    run = Run(resume_file=tmp_path / "state.pt", resume_seconds=0)
    with pytest.raises(KeyboardInterrupt):
        train(run, kill)
    resumed, whole = train(run), train(Run())
    torch.testing.assert_close(resumed[0], whole[0], rtol=0, atol=0)
    assert resumed[1:] == (whole[1], whole[2][4:])


def test_a_batch_is_scored_while_the_next_is_sampled():
    usual, both = rewarding_even_codes(), threading.Barrier(2, timeout=30)
    calls = {"sampler": 0, "reward": 0}

    def meeting(name, waits_at):
        def call(*arguments):
            calls[name] += 1
            if calls[name] == waits_at:
                both.wait()
            return getattr(usual, name)(*arguments)

        return call

    environment = Environment(
        usual.prompts, meeting("sampler", 2), usual.sampling, 64, meeting("reward", 1)
    )
    train_online(PlainLM(), environment, GRPO, Schedule(2, 1e-3, 2), Run())
    assert calls["sampler"] == 2
    assert not both.broken


def test_a_prompt_has_one_group_in_a_batch_that_is_larger_than_the_data():
    environment = rewarding_even_codes(sampled := [])
    train_online(PlainLM(), environment, GRPO, Schedule(1, 1e-3, 50), Run())
    names = [name for name, _ in groupby(candidate.prompt_id for candidate in sampled[0])]
    assert sorted(names) == [prompt.id for prompt in ONLINE_PROMPTS]


def test_a_model_with_a_phonemiser_trains(tmp_path):
    pytest.importorskip("phonemizer")
    folder = tiny_models.causal_lm(tmp_path, "<|speech_{}|>")
    model = load_lm(f"neutts:{folder}", {"min_tokens": 0}, "cpu")
    usual = rewarding_even_codes()
    environment = Environment([Prompt("p", "hello")], sample, usual.sampling, 8, usual.reward)
    assert train_online(model, environment, GRPO, Schedule(3, 1e-2, 1), Run())[-1]["kl"] > 0

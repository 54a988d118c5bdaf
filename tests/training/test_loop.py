import math
from collections import Counter

import pytest
import torch
from builders import PlainLM

from preftts.common.errors import InputError
from preftts.models.lm.teacher_forcing import Example
from preftts.training.completions import Completion, TrainingSet, draw
from preftts.training.logprobs import frozen_logprobs
from preftts.training.loop import Run, batch_indices, fit
from preftts.training.preference import train_on_preferences
from preftts.training.settings import PreferenceLoss, Schedule
from preftts.training.supervised import train_supervised

EXAMPLES = [Example(torch.tensor([1, 2]), torch.tensor([n, n + 1, 23])) for n in range(3, 9)]


def members(model):
    logprobs = frozen_logprobs(model, EXAMPLES, 8, Run())
    return [Completion(*member) for member in zip(EXAMPLES, logprobs, strict=True)]


def train(model, run, after_step=lambda step: None):
    start = members(model)
    sets = [TrainingSet(start[:3], start[3:]), TrainingSet(start[:1], start[4:])]
    return train_on_preferences(
        model, sets, PreferenceLoss(), Schedule(20, 3e-3, 4), run, after_step
    )


def test_training_starts_at_the_reference_and_separates_the_sides():
    model = PlainLM(attention_dropout=0.5)
    before = members(model)
    model_history = train(model, Run())
    assert model_history[0]["dpo"] == pytest.approx(math.log(2), abs=1e-5)
    gains = [
        a.reference_logprob - b.reference_logprob
        for a, b in zip(members(model), before, strict=True)
    ]
    assert min(gains[:3]) > max(0, *gains[3:])


def test_a_resumed_run_ends_with_the_same_weights(tmp_path):
    unbroken, resumed, steps = PlainLM(), PlainLM(), []
    history = train(unbroken, Run())
    run = Run(resume_file=tmp_path / "resume.pt", resume_seconds=0)

    def interrupt(step):
        if step == 12:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(PlainLM(), run, interrupt)
    assert train(resumed, run, steps.append) == history
    assert steps == list(range(12, 21))
    torch.testing.assert_close(
        resumed.module.state_dict(), unbroken.module.state_dict(), rtol=0, atol=0
    )


def test_supervised_training_learns_what_can_be_learnt():
    history = train_supervised(PlainLM(), EXAMPLES, Schedule(80, 1e-2, 6), 0.0, Run())
    # Only the first of three tokens is uncertain, among six.
    assert history[-1]["loss"] == pytest.approx(math.log(6) / 3, abs=0.02)


def test_every_member_of_a_set_is_drawn():
    torch.manual_seed(0)
    counts = Counter(draw("abc") for _ in range(1000))
    assert min(counts[member] for member in "abc") > 280


def test_each_epoch_visits_every_example_once():
    visits = [index for step in range(7) for index in batch_indices(7, 3, seed=0, step=step)]
    epochs = [visits[start : start + 7] for start in (0, 7, 14)]
    assert all(sorted(epoch) == list(range(7)) for epoch in epochs)
    assert epochs[0] != epochs[1]


def test_the_rate_warms_up_then_decays():
    schedule = Schedule(6, 1.0, warmup_steps=2)
    assert [schedule.rate_at(step) for step in range(6)] == [0.5, 1, 1, 0.75, 0.5, 0.25]


def test_divergence_stops_training():
    module = torch.nn.Linear(1, 1)
    with pytest.raises(InputError, match="diverged at step 1"):
        fit(
            module, lambda _: [{"loss": module.weight.sum() * math.inf}], 1, Schedule(3, 0.1), Run()
        )

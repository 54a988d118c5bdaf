from functools import partial

import pytest
import torch
from accelerate import PartialState
from builders import PlainLM, rewarding_even_codes

from preftts.common.errors import InputError
from preftts.models.lm.teacher_forcing import Example
from preftts.training.completions import Completion, TrainingSet
from preftts.training.logprobs import frozen_logprobs
from preftts.training.loop import Run
from preftts.training.online import train_online
from preftts.training.preference import train_on_preferences
from preftts.training.processes import run_on_processes
from preftts.training.settings import PreferenceLoss, Schedule, with_usual_settings
from preftts.training.supervised import train_supervised

EXAMPLES = [Example(torch.tensor([1, n]), torch.tensor([*range(n), 23])) for n in range(1, 9)]
SCHEDULE = Schedule(6, 1e-3, batch_size=5, weight_decay=0.1)  # five does not split evenly


def preferences(model, run, objective="dpo"):
    logprobs = enumerate(frozen_logprobs(model, EXAMPLES, 8, run))
    members = [Completion(EXAMPLES[n], logprob, rewards={"r": -n}) for n, logprob in logprobs]
    sets = [TrainingSet(members[:3], members[3:]), TrainingSet(members[5:], members[:2])]
    return train_on_preferences(model, sets, with_ce(objective), SCHEDULE, run)


def with_ce(objective):
    given = {"objective": objective, "ce_weight": 1, "ce_reduction": "token_mean"}
    return PreferenceLoss(**with_usual_settings(given))


def online(model, run):
    return train_online(model, rewarding_even_codes(), with_ce("grpo"), SCHEDULE, run)


def supervised(model, run):
    return train_supervised(model, EXAMPLES, SCHEDULE, 0.3, run)


@pytest.mark.parametrize(
    "train",
    [supervised, online, *(partial(preferences, objective=o) for o in ("dpo", "kto", "rpo"))],
)
def test_two_processes_end_with_the_weights_of_one(train, tmp_path):
    def work(process, device):
        model = PlainLM()
        history = train(model, Run(process=process, processes=2, batch_tokens=30))
        result = (model.module.state_dict(), history, torch.distributed.get_backend())
        torch.save((*result[:2], str(result[2])), tmp_path / f"{process}.pt")

    PartialState(cpu=True)  # as other code in the caller's process may have left it
    run_on_processes(work, 2, "cpu")
    history = train(alone := PlainLM(), Run())
    first, second = (torch.load(tmp_path / f"{process}.pt") for process in range(2))
    torch.testing.assert_close(first[0], second[0], rtol=0, atol=0)
    torch.testing.assert_close(first[0], alone.module.state_dict(), rtol=0, atol=2e-5)
    assert [row["loss"] for row in first[1]] == pytest.approx([r["loss"] for r in history], 1e-5)
    assert first[2] == "gloo"


def test_one_process_failing_stops_the_others_and_says_why():
    def work(process, device):
        if process:
            raise InputError("the cause")
        supervised(PlainLM(), Run(processes=2))

    with pytest.raises(InputError, match=r"^the cause$"):
        run_on_processes(work, 2, "cpu")


def test_a_batch_needs_an_example_for_each_process():
    with pytest.raises(InputError, match="batch_size must be at least 6"):
        supervised(PlainLM(), Run(processes=6))

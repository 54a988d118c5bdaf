import pytest
import torch
from builders import PlainLM
from hypothesis import given
from hypothesis import strategies as st

from preftts.models.lm.teacher_forcing import Example
from preftts.training.completions import Completion, TrainingSet
from preftts.training.logprobs import frozen_logprobs
from preftts.training.loop import Run
from preftts.training.lora import Adapter
from preftts.training.memory import within_budget
from preftts.training.preference import train_on_preferences
from preftts.training.settings import Lora, PreferenceLoss, Schedule
from preftts.training.supervised import train_supervised

EXAMPLES = [Example(torch.tensor([1, 2]), torch.tensor([*range(n), 23])) for n in range(1, 7)]


def preferences(model, run, after_step=lambda step: None):
    members = list(map(Completion, EXAMPLES, frozen_logprobs(model, EXAMPLES, 8, run), strict=True))
    loss, sets = (
        PreferenceLoss(ce_reduction="token_mean"),
        [TrainingSet(members[::2], members[1::2])],
    )
    return train_on_preferences(model, sets, loss, Schedule(6, 1e-3, 5), run, after_step)


def supervised(model, run):
    return train_supervised(model, EXAMPLES, Schedule(6, 1e-3, 5), 0.2, run)


@given(st.lists(st.integers(1, 9), min_size=1), st.integers(1, 30))
def test_parts_cover_the_batch_and_fit_the_budget(lengths, tokens):
    parts = [lengths[part] for part in within_budget(lengths, tokens)]
    assert [length for part in parts for length in part] == lengths
    assert all(len(part) == 1 or len(part) * max(part) <= tokens for part in parts)


@pytest.mark.parametrize("train", [preferences, supervised])
@pytest.mark.parametrize("option", [{"batch_tokens": 30}, {"gradient_checkpointing": True}])
def test_saving_memory_takes_more_passes_and_changes_no_result(train, option):
    histories, passes = [], []
    for run in (Run(), Run(**option)):
        model, calls = PlainLM(), []
        model.backbone.layers[0].mlp.up_proj.register_forward_hook(lambda *_, c=calls: c.append(1))
        histories.append(train(model, run))
        passes.append(len(calls))
    assert passes[1] > 1.5 * passes[0]
    for whole, saving in zip(*histories, strict=True):
        assert saving | {"accuracy": 0} == pytest.approx(whole | {"accuracy": 0}, abs=2e-4)


def test_bfloat16_is_close_to_float32_and_keeps_float32_weights():
    model = PlainLM()
    exact, rounded = preferences(PlainLM(), Run()), preferences(model, Run(precision="bfloat16"))
    assert rounded != exact
    assert rounded[-1]["chosen_logprob"] == pytest.approx(exact[-1]["chosen_logprob"], rel=0.02)
    assert {parameter.dtype for parameter in model.module.parameters()} == {torch.float32}


def test_lora_trains_projections_alone_and_resumes_exactly(tmp_path):
    def trained(run, after_step=lambda step: None):
        adapter = Adapter(model := PlainLM(), Lora(rank=2))
        preferences(model, run, after_step)
        adapter.merge()
        return model.module.state_dict()

    def interrupt(step):
        if step == 4:
            raise KeyboardInterrupt

    run = Run(resume_file=tmp_path / "resume.pt", resume_seconds=0, gradient_checkpointing=True)
    with pytest.raises(KeyboardInterrupt):
        trained(run, interrupt)
    before, after = PlainLM().module.state_dict(), trained(Run())
    torch.testing.assert_close(trained(run), after, rtol=0, atol=0)
    changed = {name for name in before if not before[name].equal(after[name])}
    assert changed == {name for name in before if name.endswith("_proj.weight")}

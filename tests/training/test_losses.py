import copy
import math

import pytest
import torch
from builders import PlainLM

from preftts.common.errors import InputError
from preftts.data.codes import frames_of
from preftts.data.records import Candidate, Prompt
from preftts.models.lm.teacher_forcing import Example
from preftts.training.logprobs import frozen_logprobs, sequence_logprobs
from preftts.training.loop import Run
from preftts.training.objectives.dpo import dpo
from preftts.training.objectives.objective import Logprobs, preference_loss
from preftts.training.settings import PreferenceLoss


def example(model, text, codes, truncated=False):
    return Example.of(model, Prompt("p", text), Candidate("c", "p", codes, truncated))


def sides(policy, reference):
    """Chosen and rejected, from the summed log-probabilities of both in a row."""
    halves = zip(policy.chunk(2), torch.tensor(reference).chunk(2), strict=True)
    return [Logprobs(own[:, None], torch.ones_like(own), own, theirs) for own, theirs in halves]


@pytest.mark.parametrize(("reduction", "divisor"), [("sum", 2), ("token_mean", 8)])
def test_loss_and_gradients_match_hand_arithmetic(reduction, divisor):
    policy = torch.tensor([-10.0, -6.0, -14.0, -5.0], requires_grad=True)
    chosen, rejected = sides(policy, [-12.0, -5.0, -11.0, -6.0])
    loss = preference_loss(dpo, chosen, rejected, 8, PreferenceLoss(ce_reduction=reduction))["loss"]
    loss.backward()
    # The margins are 0.1 * (2 + 3) and 0.1 * (-1 - 1).
    mean = (math.log(1 + math.exp(-0.5)) + math.log(1 + math.exp(0.2))) / 2
    assert loss.item() == pytest.approx(10 * mean + 16 / divisor)
    pulls = [10 * 0.1 / 2 / (1 + math.exp(margin)) for margin in (0.5, -0.2)]
    assert policy.grad[2:].tolist() == pytest.approx(pulls)
    assert policy.grad[:2].tolist() == pytest.approx([-pull - 1 / divisor for pull in pulls])


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        (lambda *given: dpo(*given).mean(), "one loss for each"),
        (lambda *given: dpo(*given).detach(), "without a gradient"),
    ],
)
def test_an_objective_that_would_train_wrongly_is_refused(objective, message):
    chosen, rejected = sides(torch.zeros(4, requires_grad=True), [0.0] * 4)
    with pytest.raises(InputError, match=message):
        preference_loss(objective, chosen, rejected, 8, PreferenceLoss())


def test_a_models_token_logprobs_are_those_of_transformers():
    model, prompts = PlainLM(), [Prompt("a", "1 2"), Prompt("b", "3")]
    found = model.token_logprobs(prompts, [frames_of([5, 6]), frames_of([])])
    logprobs = model.module(torch.tensor([[1, 2, 5, 6]])).logits[0].log_softmax(1)
    torch.testing.assert_close(found[0], logprobs[[1, 2, 3], [5, 6, model.end_class]])
    assert (found[1] != 0).tolist() == [True, False, False]


def test_only_the_speech_and_its_end_are_scored():
    model = PlainLM()
    torch.nn.init.zeros_(model.module.lm_head.weight)  # every class gets 1/24
    examples = [
        example(model, "1 2 3", [4, 5, 6, 7]),
        example(model, "1 2 3", [4, 5, 6, 7], truncated=True),
        example(model, "1", []),
    ]
    positions = sequence_logprobs(model, examples) / -math.log(24)
    assert positions.tolist() == pytest.approx([5, 4, 1])


def test_logprobs_match_transformers_and_ignore_padding():
    model = PlainLM()
    cases = [([1, 2], [5, 6, 7]), ([1, 2], [8, 9, 10]), ([3, 4, 5, 6], [1] * 9), ([7], [2])]
    expected = []
    for prompt, codes in cases:
        speech = [*codes, model.end_class]
        labels = torch.tensor([[-100] * len(prompt) + speech])
        mean = model.module(torch.tensor([prompt + speech]), labels=labels).loss
        expected.append(-mean.item() * len(speech))
    examples = [example(model, " ".join(map(str, prompt)), codes) for prompt, codes in cases]
    assert frozen_logprobs(model, examples, 3, Run()) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("dpo_weight", "ce_weight"), [(10, 1), (1, 0.2), (1, 0)])
def test_loss_and_gradients_match_trl(tmp_path, dpo_weight, ce_weight):
    from datasets import Dataset
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast
    from trl import DPOConfig, DPOTrainer

    model, reference = PlainLM(seed=1), PlainLM(seed=2)
    rows = [("1 2 3", [4, 5, 6], [7, 8, 9, 10, 11]), ("12", [13, 14, 15, 16], [17])]

    words = Tokenizer(models.WordLevel({str(i): i for i in range(24)}, unk_token="0"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words)
    tokenizer.eos_token, tokenizer.pad_token = "23", "0"
    spell = lambda codes: "".join(f" {code}" for code in [*codes, 23])  # noqa: E731
    data = [{"prompt": p, "chosen": spell(c), "rejected": spell(r)} for p, c, r in rows]
    theirs = copy.deepcopy(model.module)
    trainer = DPOTrainer(
        theirs,
        copy.deepcopy(reference.module),
        DPOConfig(
            str(tmp_path),
            loss_type=["sigmoid", "sft"],
            loss_weights=[dpo_weight, ce_weight],
            beta=0.1,
            bf16=False,
            use_cpu=True,
        ),
        train_dataset=Dataset.from_list(data),
        processing_class=tokenizer,
    )
    expected = trainer.compute_loss(theirs, trainer.data_collator(list(trainer.train_dataset)))
    expected.backward()

    examples = [example(model, row[0], row[side]) for side in (1, 2) for row in rows]
    loss = preference_loss(
        dpo,
        *sides(sequence_logprobs(model, examples), frozen_logprobs(reference, examples, 4, Run())),
        chosen_tokens=9,
        settings=PreferenceLoss(dpo_weight, ce_weight, 0.1, "token_mean"),
    )["loss"]
    loss.backward()
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    for ours, other in zip(model.module.parameters(), theirs.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, other.grad, rtol=1e-4, atol=1e-5)

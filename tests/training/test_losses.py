import copy
import math

import pytest
import torch
from builders import PlainLM
from preftts.training.losses import PairLogprobs, preference_loss

from preftts.data.records import Candidate, Prompt
from preftts.training.logprobs import Example, frozen_logprobs, sequence_logprobs
from preftts.training.loop import Run
from preftts.training.settings import PreferenceLoss


def example(model, text, codes, truncated=False):
    return Example.of(model, Prompt("p", text), Candidate("c", "p", codes, truncated))


def pair(chosen, rejected):
    return PairLogprobs(*(torch.tensor(side, requires_grad=True) for side in (chosen, rejected)))


@pytest.mark.parametrize(("reduction", "divisor"), [("sum", 2), ("token_mean", 8)])
def test_loss_and_gradients_match_hand_arithmetic(reduction, divisor):
    policy, reference = pair([-10.0, -6.0], [-14.0, -5.0]), pair([-12.0, -5.0], [-11.0, -6.0])
    loss = preference_loss(policy, reference, 8, PreferenceLoss(ce_reduction=reduction))["loss"]
    loss.backward()
    # The margins are 0.1 * (2 + 3) and 0.1 * (-1 - 1).
    dpo = (math.log(1 + math.exp(-0.5)) + math.log(1 + math.exp(0.2))) / 2
    assert loss.item() == pytest.approx(10 * dpo + 16 / divisor)
    pulls = [10 * 0.1 / 2 / (1 + math.exp(margin)) for margin in (0.5, -0.2)]
    assert policy.rejected.grad.tolist() == pytest.approx(pulls)
    assert policy.chosen.grad.tolist() == pytest.approx([-pull - 1 / divisor for pull in pulls])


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
        PairLogprobs(*sequence_logprobs(model, examples).chunk(2)),
        PairLogprobs(*torch.tensor(frozen_logprobs(reference, examples, 4, Run())).chunk(2)),
        chosen_tokens=9,
        settings=PreferenceLoss(dpo_weight, ce_weight, 0.1, "token_mean"),
    )["loss"]
    loss.backward()
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    for ours, other in zip(model.module.parameters(), theirs.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, other.grad, rtol=1e-4, atol=1e-5)

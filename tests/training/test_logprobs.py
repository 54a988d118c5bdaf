import math

import pytest
import torch
from builders import PlainLM

from preftts.data.codes import frames_of
from preftts.data.records import Candidate, Prompt
from preftts.models.lm.teacher_forcing import Example
from preftts.training.logprobs import frozen_logprobs, sequence_logprobs
from preftts.training.loop import Run


def example(model, text, codes, truncated=False):
    return Example.of(model, Prompt("p", text), Candidate("c", "p", codes, truncated))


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

import numpy as np
import pytest
import torch
from builders import PlainLM
from transformers import TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

from preftts.common.errors import InputError
from preftts.data.records import Prompt
from preftts.evaluation.tables.statistics import sign_flip_p
from preftts.sampling.decoder import Decoder
from preftts.sampling.rules import choose, redraw_repeats, top_k
from preftts.sampling.sampler import sample
from preftts.sampling.settings import Sampling

PROMPTS = [
    Prompt(f"p{n}", " ".join(str((7 * n + i * i) % 23) for i in range(1 + n % 6)))
    for n in range(18)
]
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 16,
}
ARCHITECTURES = [
    {"model_type": "llama"},
    {"model_type": "llama", "num_key_value_heads": 1, "rope_parameters": LLAMA3_ROPE},
    {"model_type": "llama", "head_dim": 16, "attention_bias": True, "mlp_bias": True},
    {"model_type": "qwen2", "num_key_value_heads": 2},
]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_greedy_output_matches_generate(architecture, device):
    model = PlainLM(**architecture)
    model.module.to(device)
    with torch.no_grad():
        model.module.lm_head.weight[-1] *= 2  # so that rows end at different steps
    candidates = sample(model, PROMPTS, Sampling(2, temperature=0, max_tokens=25), 0, batch_size=20)
    for prompt, *copies in zip(PROMPTS, candidates[::2], candidates[1::2], strict=True):
        ids = torch.tensor([model.prompt_ids(prompt)], device=device)
        expected = model.module.generate(ids, do_sample=False, max_new_tokens=25)[0, ids.shape[1] :]
        for candidate in copies:
            end = [] if candidate.truncated else [model.end_class]
            assert candidate.stream + end == expected.tolist()
    assert len({len(candidate.stream) for candidate in candidates}) > 2


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@torch.inference_mode()
def test_cached_logits_match_a_full_pass(architecture):
    model = PlainLM(**architecture)
    decoder, rows = Decoder(model), [[1, 2, 3, 4], [5], [6, 7]]
    logits, cache = decoder.prefill(rows, 1, 6)
    for code in range(6):
        expected = torch.stack([model.module(torch.tensor([row])).logits[0, -1] for row in rows])
        torch.testing.assert_close(logits, expected, atol=1e-4, rtol=1e-4)
        if code == 2:
            rows = [rows[i] for i in cache.remove(torch.tensor([True, False, False]))]
        rows = [[*row, code] for row in rows]
        logits = decoder.step(torch.full([len(rows)], code), cache)


@pytest.mark.parametrize("window", [0, 10])
def test_a_candidate_depends_on_its_seed_but_not_on_its_batch(window):
    model, settings = PlainLM(), Sampling(3, 0.9, 10, 0.9, 20, repetition_window=window)
    together = sample(model, PROMPTS, settings, seed=1)
    assert sample(model, PROMPTS[4:7], settings, seed=1, batch_size=1) == together[12:21]
    assert len({tuple(candidate.stream) for candidate in together}) > 40
    assert sample(model, PROMPTS, settings, seed=2) != together


@pytest.mark.parametrize(("bias", "length", "truncated"), [(-99, 7, True), (99, 0, False)])
def test_models_that_never_or_always_stop(bias, length, truncated):
    model = PlainLM()
    model.module.lm_head.bias = torch.nn.Parameter(torch.tensor([0.0] * 23 + [bias]))
    candidates = sample(model, PROMPTS, Sampling(max_tokens=7), 0)
    assert {(len(c.stream), c.truncated) for c in candidates} == {(length, truncated)}


@pytest.mark.parametrize("temperature", [0.5, 1.3])
@pytest.mark.parametrize("top_k", [0, 5, 99])
@pytest.mark.parametrize("top_p", [0.05, 0.8, 1.0])
def test_draws_follow_the_distribution_that_transformers_defines(temperature, top_k, top_p):
    logits = torch.randn(1, 12, generator=torch.Generator().manual_seed(0))
    expected = TemperatureLogitsWarper(temperature)(None, logits)
    expected = TopPLogitsWarper(top_p)(None, TopKLogitsWarper(top_k or 12)(None, expected))
    grid = torch.arange(5000) / 5000
    drawn = choose(logits.expand(5000, -1), grid, Sampling(1, temperature, top_k, top_p))
    shares = drawn.bincount(minlength=12) / 5000
    torch.testing.assert_close(shares, expected.softmax(1)[0], atol=5e-4, rtol=0)


def repetition_aware(probabilities, recent, **options):
    """The share of each token over a grid of both random numbers."""
    settings = Sampling(repetition_window=10, **options)
    first, second = torch.cartesian_prod(*[(torch.arange(400) + 0.5) / 400] * 2).T.contiguous()
    logits = torch.tensor(probabilities).log().expand(len(first), -1)
    recent = torch.tensor(recent, dtype=torch.long).expand(len(first), -1)
    drawn = redraw_repeats(choose(logits, first, settings), recent, logits, second, settings)
    return pytest.approx(
        (drawn.bincount(minlength=len(probabilities)) / len(first)).tolist(), abs=3e-3
    )


def test_repetition_aware_sampling_measures_top_p_on_the_whole_distribution():
    # Renormalised over the top three, the first two tokens would already reach 0.75.
    found = repetition_aware([0.4, 0.3, 0.15, 0.1, 0.05], [], top_k=3, top_p=0.75)
    assert found == [0.4 / 0.85, 0.3 / 0.85, 0.15 / 0.85, 0, 0]


def test_a_repeated_token_is_banned_and_drawn_again_from_everything():
    assert repetition_aware([0.99, 0.006, 0.004], [0], top_p=0.8) == [0, 0.6, 0.4]
    # Token 1 is drawn 3 times in 8, and then gives way to the others in the ratio 5 to 2.
    assert repetition_aware([0.5, 0.3, 0.2], [1], top_k=2) == [5 / 8 + 15 / 56, 0, 6 / 56]


@pytest.mark.parametrize(("recent", "expected"), [([0, 1, 0], [1, 0]), ([0, 0, 1, 0], [0, 1])])
def test_a_token_may_repeat_until_it_fills_its_share(recent, expected):
    assert repetition_aware([0.9, 0.1], recent, top_k=1, repetition_share=0.3) == expected


def test_the_window_holds_the_last_generated_tokens():
    model = PlainLM()
    model.module.lm_head.bias = torch.nn.Parameter(torch.tensor([99.0] + [0] * 22 + [-99]))
    for candidate in sample(model, PROMPTS, Sampling(max_tokens=9, repetition_window=3), 0):
        assert [step for step, code in enumerate(candidate.stream) if code == 0] == [0, 4, 8]


def test_other_architectures_are_refused():
    with pytest.raises(InputError, match="Llama or Qwen2"):
        Decoder(PlainLM("qwen3"))


def test_two_seeds_of_one_checkpoint_are_seldom_called_different():
    model, prompts = PlainLM(), [Prompt(str(n), str(n % 23)) for n in range(60)]
    lengths = [
        np.array(
            [len(c.stream) for c in sample(model, prompts, Sampling(max_tokens=12), seed)], float
        )
        for seed in range(40)
    ]
    claims = sum(
        sign_flip_p(a - b) < 0.05 for a, b in zip(lengths[::2], lengths[1::2], strict=True)
    )
    assert claims <= 3  # of 20, where chance gives 1


@pytest.mark.parametrize("levels", [3, 10**6])
def test_top_k_is_torchs_with_and_without_ties(levels):
    logits = torch.randint(levels, (7, 40), generator=torch.manual_seed(0)).float()
    values, classes = top_k(logits, 5)
    assert values.equal(logits.topk(5).values)
    assert logits.gather(1, classes).equal(values)
    assert all(len(set(row)) == 5 for row in classes.tolist())

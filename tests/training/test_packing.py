import pytest
import torch
from builders import PlainLM
from hypothesis import given, settings
from hypothesis import strategies as st

from preftts.models.lm.packing import continued_states

PROMPTS = st.sampled_from([[1], [1, 2], [3, 1, 4, 1, 5]])
SEQUENCES = st.lists(st.tuples(PROMPTS, st.lists(st.integers(0, 22), max_size=6)), min_size=1)


@pytest.mark.parametrize("architecture", ["llama", "qwen2"])
@settings(max_examples=20)
@given(sequences=SEQUENCES)
def test_states_and_gradients_are_those_of_each_sequence_alone(architecture, sequences):
    packed, plain = (PlainLM(architecture, num_key_value_heads=2) for _ in range(2))
    seen = []
    packed.backbone.layers[0].mlp.register_forward_pre_hook(lambda _, given: seen.append(given[0]))
    prompts, rests = ([torch.tensor(s[n], dtype=torch.long) for s in sequences] for n in (0, 1))
    found = continued_states(packed, prompts, rests)
    expected = torch.cat(
        [plain.backbone(torch.tensor([p + rest]))[0][0, len(p) - 1 :] for p, rest in sequences]
    )
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
    for states in (found, expected):
        states.sin().mean().backward()
    for ours, theirs in zip(packed.backbone.parameters(), plain.backbone.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, rtol=1e-3, atol=1e-5)
    distinct = {tuple(prompt) for prompt, _ in sequences}
    assert seen[0].shape[:2] == (1, sum(map(len, [*distinct, *rests])))

"""Each loss and its gradient by hand."""

import math
from statistics import NormalDist

import pytest
import torch
from builders import PlainLM

from preftts.common.errors import InputError
from preftts.models.lm.teacher_forcing import Example
from preftts.training.completions import Completion, TrainingSet
from preftts.training.loop import Run
from preftts.training.objectives.objective import Labels, Logprobs, Rollouts
from preftts.training.pairs import ScoreGap
from preftts.training.preference import train_on_preferences
from preftts.training.settings import OBJECTIVES, PreferenceLoss, Schedule, with_usual_settings


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def loss_of(objective, **settings):
    return PreferenceLoss(**with_usual_settings({"objective": objective, **settings}))


def side(policy, reference, length):
    own = torch.tensor([policy], requires_grad=True)
    return Logprobs(own[:, None], torch.tensor([length]), own, torch.tensor([reference]))


def kl(p, q):
    return p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q))


# The log-ratios are 2 over 4 tokens and -3 over 2. The mean log-probabilities are -2.5 and -7.
@pytest.mark.parametrize(
    ("settings", "gaps", "loss", "gradients"),
    [
        (loss_of("dpo"), [], -math.log(sigmoid(0.5)), [-0.1 * sigmoid(-0.5), 0.1 * sigmoid(-0.5)]),
        (loss_of("ipo"), [], (0.5 + 1.5 - 5) ** 2, [-6 / 4, 6 / 2]),
        (
            loss_of("simpo", beta=0.4, gamma=0.8),
            [],
            -math.log(sigmoid(0.4 * 4.5 - 0.8)),
            [-0.4 * sigmoid(-1) / 4, 0.4 * sigmoid(-1) / 2],
        ),
        (
            loss_of("rpo", beta=0.1, eta=2),
            [torch.tensor([0.7])],
            kl(sigmoid(1.4), sigmoid(0.5)),
            [0.1 * (sigmoid(0.5) - sigmoid(1.4)), 0.1 * (sigmoid(1.4) - sigmoid(0.5))],
        ),
    ],
)
def test_objectives_of_pairs(settings, gaps, loss, gradients):
    sides = side(-10.0, -12.0, 4), side(-14.0, -11.0, 2)
    (found := OBJECTIVES.get(settings.objective)(*sides, *gaps, settings)).backward()
    assert found.item() == pytest.approx(loss, rel=1e-5)
    assert [own.policy.grad.item() for own in sides] == pytest.approx(gradients, rel=1e-5)


def test_kto_scales_beta_by_each_clips_weight():
    policy = torch.tensor([-10.0, -6.0, -9.0], requires_grad=True)
    clips = Logprobs(policy[:, None], torch.ones(3), policy, torch.tensor([-13.0, -5.0, -12.0]))
    labels = Labels(torch.tensor([True, False, True]), torch.tensor([1.0, 1.0, 3.0]), baseline=1.0)
    losses = OBJECTIVES.get("kto")(clips, labels, loss_of("kto", bad_weight=2))
    losses.sum().backward()
    assert losses.tolist() == pytest.approx([sigmoid(-0.2), 2 * sigmoid(-0.2), sigmoid(-0.6)])
    slope = [sigmoid(gain) * sigmoid(-gain) for gain in (0.2, 0.2, 0.6)]
    assert policy.grad.tolist() == pytest.approx([-0.1 * slope[0], 0.2 * slope[1], -0.3 * slope[2]])


@pytest.mark.parametrize(
    ("advantage", "ratio", "loss", "gradient"),
    [(2, 1.1, -2.2, -2.2), (2, 1.5, -2.4, 0), (2, 0.5, -1, -1), (-2, 1.5, 3, 3), (-2, 0.5, 1.6, 0)],
)
def test_grpo_stops_following_a_ratio_that_has_moved_far_enough(advantage, ratio, loss, gradient):
    policy = torch.tensor([[-1.0]], requires_grad=True)
    sampled, reference = policy.detach() - math.log(ratio), policy.detach() + math.log(2)
    rollouts = Rollouts(policy, sampled, reference, torch.tensor([advantage]))
    (found := OBJECTIVES.get("grpo")(rollouts, loss_of("grpo", beta=0.5))).backward()
    assert found.item() == pytest.approx(loss + 0.5 * (2 - math.log(2) - 1))
    assert policy.grad.item() == pytest.approx(gradient + 0.5 * (1 - 2))


def completion(length, shift=0.0, **fields):
    """Under a model that gives each of its 24 classes alike, its log-ratio is `shift`."""
    example = Example(torch.tensor([1]), torch.arange(length))
    return Completion(example, -length * math.log(24) - shift, **fields)


def first_step(sets, loss):
    torch.nn.init.zeros_((model := PlainLM()).module.lm_head.weight)
    return train_on_preferences(model, sets, loss, Schedule(1, 1e-3, len(sets)), Run())[0]


@pytest.mark.parametrize(("reduction", "divisor"), [("sum", 2), ("token_mean", 8)])
def test_a_batch_of_pairs_is_weighted_and_has_the_ce_term(reduction, divisor):
    sets = [
        TrainingSet([completion(3, 2)], [completion(4, -3)]),
        TrainingSet([completion(5, -1, weight=0.5)], [completion(2, 1, weight=0.5)]),
    ]
    mean = (-math.log(sigmoid(0.5)) - 0.5 * math.log(sigmoid(-0.2))) / 2
    logged = first_step(sets, PreferenceLoss(ce_reduction=reduction))
    assert logged["loss"] == pytest.approx(10 * mean + 8 * math.log(24) / divisor)
    assert logged["accuracy"] == 0.5


def test_labels_need_no_partner_and_only_good_clips_have_the_ce_term():
    sets = [TrainingSet([completion(3, 2)], []), TrainingSet([], [completion(4, -3)])]
    logged = first_step(sets, loss_of("kto", ce_weight=2))
    assert logged["loss"] == pytest.approx((sigmoid(-0.2) + sigmoid(-0.3)) / 2 + 6 * math.log(24))
    assert first_step(sets[1:], loss_of("kto", ce_weight=2))["ce"] == 0


def test_a_pairs_gap_is_its_normal_quantile_on_each_axis():
    pairs = [({"cer": 0, "sim": 0.9}, {"cer": -0.1, "sim": 0.8}), ({"cer": 0}, {"cer": -0.3})]
    sets = [TrainingSet(*([completion(1, rewards=own)] for own in pair)) for pair in pairs]
    gaps = [ScoreGap(sets)(found.chosen[0], found.rejected[0]) for found in sets]
    assert gaps == pytest.approx([NormalDist().cdf(z) + 0.5 for z in (-1, 1)])
    with pytest.raises(InputError, match="needs sets with rewards"):
        ScoreGap([TrainingSet([completion(1)], [completion(1)])])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("chosen.policy.mean()", "one loss for each pair"),
        ("chosen.reference", "without a gradient"),
    ],
)
def test_an_objective_that_would_train_wrongly_is_refused(body, message, tmp_path):
    (file := tmp_path / "own.py").write_text(f"def own(chosen, rejected, settings): return {body}")
    with pytest.raises(InputError, match=message):
        first_step([TrainingSet([completion(2)], [completion(3)])], loss_of(f"{file}:own"))

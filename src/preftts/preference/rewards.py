"""From a group's scores to rewards, and to the advantages that online training follows."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, pstdev, stdev

from preftts.preference.groups import Group, Member
from preftts.preference.strategies import Axis, axis_costs
from preftts.scoring.metrics.metric import Metric

LEAST_DEVIATION = 1e-4  # TRL's


def group_rewards(
    members: Sequence[Member], axes: Iterable[Metric]
) -> dict[Axis, dict[str, float]]:
    """By axis and id, with higher as better. An axis that some member lacks is left out.

    A broken member gets the metric's worst value, or else one less than the group's lowest reward.
    """
    rewards = {}
    for metric in axes:
        for axis, costs in axis_costs(members, [metric]).items():
            lowest = -max(costs.values())
            worst = lowest - 1 if metric.worst is None else min(lowest, metric.sign * metric.worst)
            rewards[axis] = {m.id: worst if m.broken else -costs[m.id] for m in members}
    return rewards


def advantages(
    members: Sequence[Member],
    rewards: Mapping[Axis, Mapping[str, float]],
    weights: Mapping[Axis, float],
) -> list[float]:
    """The weighted mean of each reward's z-score in the group, so that no reward's scale matters.

    It is not standardised again, which would give a light reward full strength when the rest tie.
    """
    total = dict.fromkeys((member.id for member in members), 0.0)
    for axis, own in rewards.items():
        if len(set(own.values())) > 1:
            mean, deviation = fmean(own.values()), stdev(own.values()) + LEAST_DEVIATION
            for name, reward in own.items():
                total[name] += weights[axis] * (reward - mean) / deviation
    return [value / sum(weights.values()) for value in total.values()]


def most_disputed(groups: Sequence[Group], axis: Metric, share: float) -> list[str]:
    """Up to this share of the prompts, by how widely their rewards spread, and none that tie."""
    spreads = {
        group.prompt_id: pstdev(rewards.values())
        for group in groups
        for rewards in group_rewards(group.members, [axis]).values()
    }
    widest = sorted(filter(spreads.get, spreads), key=lambda name: (-spreads[name], name))
    return widest[: max(1, round(share * len(groups)))]

"""Preference sets for many prompts, with an account of those that were dropped."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from preftts.common.errors import InputError
from preftts.preference.groups import Group, Member, PreferenceSet
from preftts.preference.rewards import group_rewards
from preftts.preference.rule import CER_GATES, PairRule
from preftts.preference.strategies import Dropped, axis_costs, build_set
from preftts.scoring.faults.names import FAULTS


@dataclass(frozen=True)
class Selection:
    sets: list[PreferenceSet]
    prompts: int
    dropped: dict[str, int]  # by reason
    unmeasured: dict[str, int]  # prompts without an axis, by axis

    def summary(self) -> str:
        lines = [f"{len(self.sets)} sets from {self.prompts} prompts"]
        lines += [f"  {count} dropped: {reason}" for reason, count in self.dropped.items()]
        lines += [f"  {count} without a usable {axis}" for axis, count in self.unmeasured.items()]
        return "\n".join(lines)


def select(
    groups: Sequence[Group], rule: PairRule, min_sets: int = 1, keeps_rewards: bool = False
) -> Selection:
    """Build every prompt's set. Fewer than `min_sets` is an error that shows the scores' spread."""
    results = [
        _annotated(found, group, rule, keeps_rewards) if isinstance(found, PreferenceSet) else found
        for group in groups
        for found in [build_set(group, rule)]
    ]
    unmeasured = Counter(
        axis
        for group in groups
        for axis in rule.axes
        if any(member.scores[axis] is None for member in group.members)
    )
    selection = Selection(
        sets=[result for result in results if isinstance(result, PreferenceSet)],
        prompts=len(groups),
        dropped=dict(Counter(str(result) for result in results if isinstance(result, Dropped))),
        unmeasured={str(axis): count for axis, count in unmeasured.items()},
    )
    if len(selection.sets) < min_sets:
        raise InputError(
            f"too few preference sets (at least {min_sets} needed): {selection.summary()}\n"
            f"{_spread([group.members for group in groups], rule)}\n"
            "Sample more prompts or candidates, or fit the gate and margins to these scores."
        )
    return selection


def _annotated(found: PreferenceSet, group: Group, rule: PairRule, rewards: bool) -> PreferenceSet:
    names = [*found.chosen, *found.rejected]
    weights = {m.id: m.weight for m in group.members if m.id in names and m.weight != 1}
    by_axis = group_rewards(group.members, rule.axes.values()) if rewards else {}
    own = {name: {axis: values[name] for axis, values in by_axis.items()} for name in names}
    return replace(found, weights=weights, rewards=own if rewards else {})


def _spread(groups: Sequence[Sequence[Member]], rule: PairRule) -> str:
    broken = Counter(c.broken for group in groups for c in group if c.broken)
    total = sum(map(len, groups))
    lines = [f"{count} of {total} candidates are {why}." for why, count in broken.items()]
    if broken["truncated"] > total / 2:
        lines.append("The length cap, max_tokens, may be too low for these texts.")
    if sum(broken[fault] for fault in FAULTS) > total / 2:
        lines.append("To train on such audio even so, list fewer `faults` in the arm's `pairs`.")
    if rule.is_gated:
        gate = rule.gate_on
        gated = [costs[gate.name] for group in groups if (costs := axis_costs(group, [gate]))]
        if least := [min(cost.values()) for cost in gated]:
            best, usual = (-gate.sign * cost for cost in (min(least), median(least)))
            name = "CER" if gate.name in CER_GATES else gate.name
            words = f"lowest {name}: least" if gate.sign < 0 else f"highest {name}: most"
            lines.append(
                f"A prompt's {words} {best:.3f}, median {usual:.3f}; the gate is {rule.gate:g}."
            )
    for axis, metric in rule.axes.items():
        measured = [costs[axis] for group in groups if (costs := axis_costs(group, [metric]))]
        if gaps := [max(cost.values()) - min(cost.values()) for cost in measured]:
            lines.append(
                f"Spread of {axis} within a prompt: median {median(gaps):.3f}, "
                f"most {max(gaps):.3f}; the margin is {rule.margins[axis]:g}."
            )
    return "\n".join(lines)

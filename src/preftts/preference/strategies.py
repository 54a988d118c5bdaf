"""From one prompt's scored candidates to its preference set."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from enum import StrEnum
from operator import le

from preftts.preference.groups import Group, Member, PreferenceSet
from preftts.preference.rule import CER_GATES, PairRule
from preftts.scoring.metrics.metric import Metric

ROUNDING = 1e-9  # 0.3 - 0.2 must reach a margin of 0.1

Axis = str  # a metric's name
Costs = Mapping[str, float]  # by candidate id; lower is better
# From the costs by axis, the ids that may be preferred and those that may be rejected, to pairs.
Strategy = Callable[
    [Mapping[Axis, Costs], Sequence[str], Sequence[str], PairRule], list[tuple[str, str]]
]


class Dropped(StrEnum):
    ALL_BROKEN = "every candidate is broken"
    GATE = "no candidate passes the CER gate"
    OTHER_GATE = "no candidate passes the gate"
    UNMEASURED = "the reference cannot be measured"
    MARGIN = "no gap reaches its margin"
    TIED = "the candidates are tied"
    UNDOMINATED = "every other candidate wins on some axis"
    NO_RECORDING = "there is no usable recording"
    NO_UNTAGGED = "there is no untagged rendering, or no tag"
    ONE_LABEL = "its clips all have one label"


def axis_costs(candidates: Sequence[Member], axes: Iterable[Metric]) -> dict[Axis, Costs]:
    """Costs on each axis that was measured for all of the candidates."""
    costs: dict[Axis, Costs] = {}
    for axis in axes:
        values = {c.id: c.scores[axis.name] for c in candidates}
        known = {name: -axis.sign * value for name, value in values.items() if value is not None}
        if len(known) == len(candidates):
            costs[axis.name] = known
    return costs


def build_set(group: Group, rule: PairRule) -> PreferenceSet | Dropped:
    # Ties go to the first in these lists, so the order of the rows never matters.
    ordered = sorted(group.members, key=lambda candidate: (not candidate.broken, candidate.id))
    ordered = [candidate for candidate in ordered if candidate.origin in rule.origins]
    # A hybrid takes the recording only if it is strictly better.
    ordered.sort(key=lambda candidate: candidate.origin == "recording")
    preferable = ("synthetic", "recording") if rule.chosen == "hybrid" else (rule.chosen,)
    eligible = [c for c in ordered if c.origin in preferable and not c.broken]
    rejectable = [candidate.id for candidate in ordered if candidate.origin == rule.rejected]
    if not eligible:
        return Dropped.NO_RECORDING if rule.chosen == "recording" else Dropped.ALL_BROKEN
    if not rejectable:
        return Dropped.NO_UNTAGGED if rule.rejected == "untagged" else Dropped.ALL_BROKEN
    if rule.is_gated:
        eligible = list(filter(rule.passes_gate, eligible))
        if not eligible:
            return Dropped.GATE if rule.gate_metric in CER_GATES else Dropped.OTHER_GATE
    costs = axis_costs(ordered, rule.axes.values())
    if not costs:
        return Dropped.UNMEASURED
    strategy: Strategy = _recording_first if rule.chosen == "recording" else rule.pairing
    names = [candidate.id for candidate in eligible]
    broken = {candidate.id for candidate in ordered if candidate.broken}
    pairs = strategy(_with_broken_last(costs, broken, rule), names, rejectable, rule)
    if broken and rule.strategy == "mpo" and (by_score := strategy(costs, names, rejectable, rule)):
        # A set has room for both, so one faulty clip need not hide what the axes have to teach.
        pairs = by_score + [(by_score[0][0], worst) for _, worst in pairs if worst in broken]
    if not pairs:
        tied = all(len(set(axis.values())) == 1 for axis in costs.values())
        if tied or rule.strategy == "combined":
            return Dropped.TIED
        return Dropped.UNDOMINATED if rule.strategy == "pareto" else Dropped.MARGIN
    chosen, rejected = (sorted(set(side)) for side in zip(*pairs, strict=True))
    return PreferenceSet(group.prompt_id, chosen, rejected)


def _with_broken_last(
    costs: Mapping[Axis, Costs], broken: Set[str], rule: PairRule
) -> dict[Axis, Costs]:
    """Broken candidates keep their order, behind all the others by more than any margin."""
    demoted: dict[Axis, Costs] = {}
    for axis, cost in costs.items():
        penalty = max(cost.values()) - min(cost.values()) + rule.margins[axis] + 1
        demoted[axis] = {name: value + penalty * (name in broken) for name, value in cost.items()}
    return demoted


def extremes_by_axis(
    costs: Mapping[Axis, Costs], eligible: Sequence[str], rejectable: Sequence[str], rule: PairRule
) -> list[tuple[str, str]]:
    """MPO: on each axis, the best eligible candidate against the worst that is not preferred."""
    best = {axis: min(eligible, key=cost.__getitem__) for axis, cost in costs.items()}

    def pairs(axes: Sequence[Axis], preferred: set[str]) -> dict[Axis, tuple[str, str]]:
        found = {}
        for axis in axes:
            cost = costs[axis]
            others = [candidate for candidate in rejectable if candidate not in preferred]
            worst = max(others, key=cost.__getitem__, default=best[axis])
            gap = cost[worst] - cost[best[axis]]
            if gap > 0 and gap >= rule.margins[axis] - ROUNDING:
                found[axis] = (best[axis], worst)
        return found

    # An axis that fails against its very worst prefers nobody, so it must block nobody.
    promising = list(pairs(list(costs), preferred=set()))
    return list(pairs(promising, preferred={best[axis] for axis in promising}).values())


def extremes_of_rank_sum(
    costs: Mapping[Axis, Costs], eligible: Sequence[str], rejectable: Sequence[str], rule: PairRule
) -> list[tuple[str, str]]:
    """Combined ranking. Tied candidates share the mean of their ranks."""
    total: dict[str, float] = {}
    for cost in costs.values():
        ranking = sorted(cost.values())
        for candidate, value in cost.items():
            rank = (bisect_left(ranking, value) + bisect_right(ranking, value)) / 2
            total[candidate] = total.get(candidate, 0.0) + rank
    best, worst = min(eligible, key=total.__getitem__), max(rejectable, key=total.__getitem__)
    return [(best, worst)] if total[best] < total[worst] else []


def pareto_extremes(
    costs: Mapping[Axis, Costs], eligible: Sequence[str], rejectable: Sequence[str], rule: PairRule
) -> list[tuple[str, str]]:
    """The best by Pareto rank against the worst that beats it on no axis."""
    points = {name: [cost[name] for cost in costs.values()] for name in [*eligible, *rejectable]}

    def dominates(one: str, other: str) -> bool:
        return points[one] != points[other] and all(
            map(le, points[one], points[other], strict=True)
        )

    fronts: dict[str, int] = {}
    for name in sorted(points, key=points.__getitem__):  # whatever dominates it comes earlier
        fronts[name] = 1 + max(
            (n for other, n in fronts.items() if dominates(other, name)), default=0
        )
    standing = {name: (front, points[name]) for name, front in fronts.items()}
    best = min(eligible, key=standing.__getitem__)
    beaten = [name for name in rejectable if dominates(best, name)]
    return [(best, max(beaten, key=standing.__getitem__))] if beaten else []


def _recording_first(
    costs: Mapping[Axis, Costs], eligible: Sequence[str], rejectable: Sequence[str], rule: PairRule
) -> list[tuple[str, str]]:
    """The recording against the worst candidate, whichever of them scores better."""
    (cost,) = costs.values()
    return [(eligible[0], max(rejectable, key=cost.__getitem__))]

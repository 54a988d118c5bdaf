"""Metrics by name: ours, a plug-in's, `FILE.py:FUNCTION`, or `FIELD:lower` and `FIELD:higher`."""

from collections.abc import Iterable
from dataclasses import replace

from preftts.common.errors import InputError
from preftts.common.registry import Registry
from preftts.scoring.clip import Measurement
from preftts.scoring.metrics.built_in import BROKEN, COST, mos_metric
from preftts.scoring.metrics.metric import BUILT_IN, DEFINED, DIRECTIONS, Metric
from preftts.scoring.registry import QUALITY_SCORERS, check_scorer

METRIC_PLUGINS = Registry("metric", "preftts.metrics", {})


def find_metric(name: str) -> Metric:
    if name in BUILT_IN:
        return BUILT_IN[name]
    field, _, direction = name.rpartition(":")
    if field and (better := next((d for d in DIRECTIONS if d == direction), None)):
        is_known = is_metric(field) or _is_users_code(field)
        return replace(find_metric(field) if is_known else Metric(field, better), better=better)
    if name in QUALITY_SCORERS:
        return mos_metric(name, name)
    if _is_users_code(name):
        if not isinstance(found := METRIC_PLUGINS.get(name), Metric):
            raise InputError(f"{name} is not a metric: decorate it with @preftts.metric(...)")
        DEFINED[found.name] = found  # another file may have used the name since this one was read
        return replace(found, source=name)
    if name not in DEFINED:
        known = ", ".join(dict.fromkeys([*DEFINED, *QUALITY_SCORERS.kinds, *METRIC_PLUGINS.kinds]))
        raise InputError(f"unknown metric {name!r}: choose from {known}, or FILE.py:FUNCTION")
    return DEFINED[name]


def _is_users_code(name: str) -> bool:
    return ".py:" in name or name in METRIC_PLUGINS


def computable(names: Iterable[str]) -> list[Metric]:
    """The metrics of these names, each once."""
    found: dict[str, Metric] = {}
    for name in names:
        if not (metric := find_metric(name)).function:
            raise InputError(f"{name} names a field, which cannot be computed: name a metric")
        if (
            found.setdefault(metric.name, metric).function != metric.function
            and not metric.mos_scorer
        ):
            raise InputError(f"two metrics are called {metric.name}: rename one of them")
    return list(found.values())


def is_metric(field: str) -> bool:
    return field in DEFINED or field in QUALITY_SCORERS or field in METRIC_PLUGINS


def describe(name: str) -> Metric:
    """How to show a column. Stored tables name their columns, so this loads no code."""
    of_tables = {metric.name: metric for metric in (BROKEN, COST)}
    return DEFINED.get(name) or of_tables.get(name) or Metric(name, "higher")


def needs_of(metrics: Iterable[Metric]) -> set[Measurement]:
    return {need for metric in metrics for need in metric.needs}


def quality_scorers_for(metrics: Iterable[Metric], given: Iterable[str]) -> list[str]:
    """The scorers behind these metrics, with their sources if `given` names any."""
    named = {QUALITY_SCORERS.parse(name)[0]: name for name in given}
    kinds = sorted({metric.mos_scorer for metric in metrics if metric.mos_scorer})
    return [check_scorer(named.get(kind, kind), QUALITY_SCORERS) for kind in kinds]

"""Scoring rows, pairing them and comparing systems. Each takes the options of its command."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, Unpack

from preftts.api.arguments import (
    Metrics,
    Rows,
    RowsOrFile,
    StrPath,
    counting_of,
    input_files,
    metric_names,
    rows_or_file,
)
from preftts.common.errors import InputError
from preftts.common.outputs import OutputFile
from preftts.data.json_lines import Row, encode_rows, json_entries, row_entries
from preftts.data.manifests.reading import read_manifest
from preftts.preference.rule import COMPOSITE, MPO_AXES, PairRule
from preftts.preference.scored_rows import read_groups
from preftts.preference.sets import select
from preftts.scoring.metrics.metric import BUILT_IN
from preftts.scoring.metrics.registry import computable
from preftts.scoring.options import ScoreOptions
from preftts.scoring.registry import PitchTracker
from preftts.text.error_rates import Rule


class Scorers(TypedDict, total=False):
    asr: str | None
    transcript_field: str | None
    speaker: str
    quality: Sequence[str] | None
    pitch: PitchTracker
    w_nv: float
    rule: Rule
    tags: StrPath | None
    device: str


def score(
    rows: RowsOrFile,
    metrics: Metrics = MPO_AXES,
    *,
    out: StrPath | None = None,
    **scorers: Unpack[Scorers],
) -> Rows:
    """Each row of a manifest or a list, with a field for each metric and `broken`."""
    from preftts.scoring.manifests import score_manifest, summarise

    options = score_options(metric_names(metrics), **scorers)
    utterances = read_manifest(manifest := rows_or_file(rows))
    inputs = input_files(utterances, manifest, scorers.get("tags"))
    output = OutputFile("score", Path(out), inputs) if out else None
    scores = score_manifest(utterances, options)
    scored = [{"id": u.prompt.id} | u.row | new for u, new in zip(utterances, scores, strict=True)]
    if output:
        output.write(encode_rows(scored))
    return Rows(scored, summarise(utterances, scores, options))


def pairs(
    rows: RowsOrFile,
    strategy: str = "mpo",
    metrics: Metrics = MPO_AXES,
    *,
    out: StrPath | None = None,
    keep_rewards: bool = False,
    **settings: Any,
) -> Rows:
    """A preference set for each prompt. `settings` are the other keys of an arm's `pairs`.

    With `keep_rewards`, each set holds its members' rewards, which RPO trains on.
    """
    from preftts.common.validation import validated

    # Ties between axes go to the first, so ours have one order however they are listed.
    order = [*BUILT_IN, COMPOSITE.name, *(names := metric_names(metrics))]
    axes = sorted(names, key=order.index)
    rule = validated(PairRule, {"strategy": strategy, "metrics": axes, **settings}, "pairs")
    given = rows_or_file(rows)
    entries = json_entries(given) if isinstance(given, Path) else row_entries(given)
    groups = read_groups(given if isinstance(given, Path) else "the list", entries, rule)
    selection = select(groups, rule, keeps_rewards=keep_rewards)
    sets = Rows((found.row for found in selection.sets), selection.summary())
    if out:
        OutputFile("pairs", Path(out), input_files([], given)).write(encode_rows(sets))
    return sets


@dataclass(frozen=True, repr=False)
class Comparison:
    table: dict[str, dict[str, dict[str, float]]]  # by system and metric: mean, low, high and p
    scores: list[Row]
    markdown: str

    def __repr__(self) -> str:
        return self.markdown

    def _repr_markdown_(self) -> str:
        return self.markdown


def compare(
    rows: RowsOrFile | Mapping[str, RowsOrFile],
    folders: Iterable[StrPath] = (),
    *,
    metrics: Metrics | None = None,
    baseline: str | None = None,
    out: StrPath | None = None,
    **scorers: Unpack[Scorers],
) -> Comparison:
    """A table of systems on the same prompts. `out` is a folder for it and for the report.

    Give each system's rows under its name, or rows with a `system` field, or rows and `folders`.
    """
    from preftts.evaluation.compare import compare_systems, usual_metrics, write_comparison
    from preftts.evaluation.report.folders import TABLE, report_folder
    from preftts.evaluation.systems import read_systems
    from preftts.evaluation.tables.render import as_json, as_markdown

    output = report_folder("compare", Path(out)) if out else None
    given = (
        {n: rows_or_file(r) for n, r in rows.items()}
        if isinstance(rows, Mapping)
        else rows_or_file(rows)
    )
    systems = read_systems(given, list(map(str, folders)), baseline)
    utterances = [row for own in systems.values() for row in own]
    if output:
        output.spare(input_files(utterances, rows, scorers.get("tags")))
    wanted = metric_names(metrics) if metrics else usual_metrics(utterances)
    compared, scored = compare_systems(systems, score_options(wanted, **scorers))
    if output:
        write_comparison(compared, scored, output)
    table = json.loads(as_json(compared.summary.table))
    return Comparison(table, scored, as_markdown(compared.summary, TABLE, None, {}))


def score_options(
    metrics: list[str],
    asr: str | None = None,
    quality: Sequence[str] | None = None,
    w_nv: float = 1,
    rule: Rule = "standard",
    tags: StrPath | None = None,
    **others: Any,
) -> ScoreOptions:
    if unknown := others.keys() - Scorers.__annotations__.keys():
        raise InputError(
            f"unknown option {min(unknown)}: choose from {', '.join(Scorers.__annotations__)}"
        )
    counting = counting_of(tags, rule, w_nv)
    given = (quality,) if isinstance(quality, str) else tuple(quality or ())
    return ScoreOptions(computable(metrics), counting, asr, quality=given, **others)

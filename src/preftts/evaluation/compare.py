"""The statistics and the report for audio from any systems."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from preftts.common.errors import InputError
from preftts.common.outputs import OutputFolder
from preftts.data.json_lines import Row, encode_rows
from preftts.data.records import Utterance
from preftts.evaluation.report.folders import SCORES, TABLE
from preftts.evaluation.report.pages import write_report
from preftts.evaluation.report.records import Comparison
from preftts.evaluation.systems import Systems, lineup
from preftts.evaluation.tables.drift import guard_notes
from preftts.evaluation.tables.files import write_table
from preftts.evaluation.tables.render import scorer_notes
from preftts.evaluation.tables.table import Summary, build_table, with_guards
from preftts.scoring.manifests import score_manifest
from preftts.scoring.metrics.built_in import CER, F0_RMSE, GUARDS, SIM
from preftts.scoring.metrics.registry import computable
from preftts.scoring.options import ScoreOptions


def usual_metrics(rows: Sequence[Utterance]) -> list[str]:
    """MPO's three, as far as every row has what they need."""
    has = {
        CER.name: True,
        SIM.name: all(row.voice_audio or SIM.name in row.row for row in rows),
        F0_RMSE.name: all(row.reference_audio or F0_RMSE.name in row.row for row in rows),
    }
    return [metric for metric, is_there in has.items() if is_there]


def compare_systems(systems: Systems, options: ScoreOptions) -> tuple[Comparison, list[Row]]:
    """With every clip's row and scores."""
    if len(systems) < 2:
        raise InputError(f"a comparison needs two systems, and there is only {', '.join(systems)}")
    utterances = [row for rows in systems.values() for row in rows]
    rows = [utterance.row for utterance in utterances]
    notes = ["The scores are those that the manifest holds."]
    guards = computable(guard for guard in GUARDS if guard not in options.names)
    if not options.is_usual or not all(_is_scored(row, options.names) for row in rows):
        scores = score_manifest(utterances, replace(options, metrics=[*options.metrics, *guards]))
        rows = [row | new for row, new in zip(rows, scores, strict=True)]
        notes = list(_scorers(utterances, options))
    clips = pd.DataFrame(
        {"transcript": None} | r | {"broken": r.get("broken") or None} for r in rows
    )
    frames = dict(list(clips.groupby("system", sort=False)))
    if all(_is_scored(row, GUARDS) for row in rows):
        table = build_table(frames, with_guards(options.names))
        notes += guard_notes(frames)
    else:
        table = build_table(frames, [*options.names, "broken"])
    return Comparison("comparison", Summary(table, notes), frames, lineup(systems)), rows


def write_comparison(comparison: Comparison, rows: Sequence[Row], out: OutputFolder) -> None:
    with out.writing() as folder:
        write_report([comparison], folder)
        (folder / SCORES).write_bytes(encode_rows(rows))
        write_table(folder, TABLE, comparison.summary)


def _scorers(rows: Sequence[Utterance], options: ScoreOptions) -> Iterator[str]:
    given = sum(row.row.get(options.transcript_field or "transcript") is not None for row in rows)
    if "transcript" in options.needs and given and not options.recogniser:
        yield f"{given} of {len(rows)} transcripts are the manifest's own."
    if "transcript" in options.needs and (options.recogniser or given < len(rows)):
        yield f"Judged by `{options.recogniser_name}`."
    yield from scorer_notes(options.needs, options.counting.rule, options.speaker, options.pitch)


def _is_scored(row: Row, metrics: Sequence[str]) -> bool:
    values = [row.get(metric, "") for metric in metrics]
    return all(v is None or (type(v) in (int, float) and math.isfinite(v)) for v in values)

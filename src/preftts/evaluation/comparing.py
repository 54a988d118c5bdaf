"""The statistics and the report for audio from any systems."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from preftts.data.json_lines import Row, encode_rows
from preftts.data.records import Utterance
from preftts.errors import InputError
from preftts.evaluation.drift import guard_notes
from preftts.evaluation.render import scorer_notes
from preftts.evaluation.report.folders import SCORES, TABLE
from preftts.evaluation.report.pages import write_report
from preftts.evaluation.report.records import Comparison
from preftts.evaluation.systems import Systems, lineup
from preftts.evaluation.table_files import write_table
from preftts.evaluation.tables import Summary, build_table, with_guards
from preftts.outputs import OutputFolder
from preftts.scoring.manifests import ScoreOptions, score_manifest
from preftts.scoring.registry import DEFAULT_RECOGNISER, GUARDS


def usual_metrics(rows: Sequence[Utterance]) -> list[str]:
    """MPO's three, as far as every row has what they need."""
    has = {
        "sim": all(row.voice_audio or "sim" in row.row for row in rows),
        "f0_rmse": all(row.reference_audio or "f0_rmse" in row.row for row in rows),
    }
    return ["cer", *(metric for metric, is_there in has.items() if is_there)]


def compare_systems(systems: Systems, options: ScoreOptions, out: OutputFolder) -> str:
    """Write the scores, the table and the report to `out`, and return the table's Markdown."""
    if len(systems) < 2:
        raise InputError(f"a comparison needs two systems, and there is only {', '.join(systems)}")
    utterances = [row for rows in systems.values() for row in rows]
    rows = [utterance.row for utterance in utterances]
    notes = ["The scores are those that the manifest holds."]
    guards = [guard for guard in GUARDS if guard not in options.metrics]
    if not options.is_usual or not all(_is_scored(row, options.metrics) for row in rows):
        scores = score_manifest(utterances, replace(options, metrics=[*options.metrics, *guards]))
        rows = [row | new for row, new in zip(rows, scores, strict=True)]
        notes = list(_scorers(utterances, options))
    clips = pd.DataFrame(
        {"transcript": None} | r | {"broken": r.get("broken") or None} for r in rows
    )
    frames = dict(list(clips.groupby("system", sort=False)))
    if all(_is_scored(row, GUARDS) for row in rows):
        table = build_table(frames, with_guards(options.metrics))
        notes += guard_notes(frames)
    else:
        table = build_table(frames, [*options.metrics, "broken"])
    summary = Summary(table, notes)
    with out.writing() as folder:
        write_report([Comparison("comparison", summary, frames, lineup(systems))], folder)
        (folder / SCORES).write_bytes(encode_rows(rows))
        write_table(folder, TABLE, summary)
        return (folder / f"{TABLE}.md").read_text("utf-8")


def _scorers(rows: Sequence[Utterance], options: ScoreOptions) -> Iterator[str]:
    given = sum(row.row.get(options.transcript_field or "transcript") is not None for row in rows)
    if options.rates and given and not options.recogniser:
        yield f"{given} of {len(rows)} transcripts are the manifest's own."
    if options.rates and (options.recogniser or given < len(rows)):
        yield f"Judged by `{options.recogniser or DEFAULT_RECOGNISER}`."
    yield from scorer_notes(options.metrics, options.counting.rule, options.speaker, options.pitch)


def _is_scored(row: Row, metrics: Sequence[str]) -> bool:
    values = [row.get(metric, "") for metric in metrics]
    return all(v is None or (type(v) in (int, float) and math.isfinite(v)) for v in values)

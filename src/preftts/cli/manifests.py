"""Commands that need no experiment: from a manifest to its scores and preference sets."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from preftts.cli import options
from preftts.data.json_lines import Row, encode_rows
from preftts.data.manifest import read_manifest
from preftts.errors import InputError
from preftts.outputs import OutputFile
from preftts.preference.records import (
    AXES,
    FAULTS,
    MPO_AXES,
    Chosen,
    GateMetric,
    Margins,
    PairRule,
    Rejected,
)
from preftts.preference.scores_file import read_scores
from preftts.preference.sets import select
from preftts.scoring.registry import METRICS

app = typer.Typer()

PAPER_METRICS = ",".join(MPO_AXES)

Out = Annotated[Path | None, typer.Option(help="File to write. Default: standard output.")]


@app.command()
def check(
    manifest: options.Manifest,
    out: Annotated[Path | None, typer.Option(help="Also write the rows as JSON Lines.")] = None,
    tags: options.TagsFile = None,
) -> None:
    """Validate a manifest and its audio, and summarise it."""
    from preftts.data.check import check_manifest, summarise
    from preftts.data.conversion import converted_manifest

    known = options.read_tags(tags)
    utterances, seconds = check_manifest(manifest, known)
    print(summarise(utterances, seconds, known))
    if out:
        output = OutputFile("check", out, options.input_files(manifest, utterances, tags))
        output.write(converted_manifest(utterances, out))


@app.command()
def score(
    manifest: options.Manifest,
    metrics: Annotated[str, typer.Option(help=f"Any of {', '.join(METRICS)}.")] = PAPER_METRICS,
    asr: options.Asr = None,
    transcript_field: options.TranscriptField = None,
    speaker: options.SpeakerEncoder = "resemblyzer",
    quality: options.Quality = None,
    pitch: options.Pitch = "harvest",
    w_nv: options.TagCost = 1,
    rule: options.CountingRule = "standard",
    tags: options.TagsFile = None,
    device: options.Device = "auto",
    out: Out = None,
) -> None:
    """Add error rates, similarity, pitch error or quality to each row of a manifest."""
    from preftts.scoring.manifests import ScoreOptions, score_manifest, summarise

    wanted, counting = options.metric_names(metrics), options.counting_of(tags, rule, w_nv)
    scoring = ScoreOptions(
        wanted, counting, asr, transcript_field, speaker, quality or [], pitch, device
    )
    utterances = read_manifest(manifest)
    inputs = options.input_files(manifest, utterances, tags)
    output = OutputFile("score", out, inputs) if out else None
    scores = score_manifest(utterances, scoring)
    rows = [{"id": u.prompt.id} | u.row | new for u, new in zip(utterances, scores, strict=True)]
    _write(rows, output)
    print(summarise(utterances, scores, scoring), file=sys.stderr)


@app.command()
def pairs(
    scores: Annotated[Path, typer.Argument(help="Rows with id, prompt_id and the metrics.")],
    strategy: Annotated[
        str, typer.Option(help="mpo, single, combined, pareto or a plug-in.")
    ] = "mpo",
    metrics: Annotated[str, typer.Option(help=f"Any of {', '.join(AXES)}.")] = PAPER_METRICS,
    gate: Annotated[float, typer.Option(help="Highest CER of a preferred clip.")] = PairRule.gate,
    gate_metric: GateMetric = PairRule.gate_metric,
    cer_margin: float = Margins.cer,
    sim_margin: float = Margins.sim,
    f0_margin: float = Margins.f0_rmse,
    quality: Annotated[
        str, typer.Option(help="The field, from 1 to 5, that composite takes off nv_cer.")
    ] = PairRule.quality,
    quality_weight: float = PairRule.quality_weight,
    chosen: Annotated[Chosen, typer.Option(help="By the rows' `origin`.")] = PairRule.chosen,
    rejected: Annotated[Rejected, typer.Option(help="By the rows' `origin`.")] = PairRule.rejected,
    faults: Annotated[
        str, typer.Option(help="The audio faults that make a clip broken; '' for none.")
    ] = ",".join(FAULTS),
    out: Out = None,
) -> None:
    """Build a preference set for each prompt. The defaults are the MPO paper's."""
    try:
        rule = PairRule(
            strategy,
            _names(metrics, AXES, "metric"),
            gate,
            Margins(cer_margin, sim_margin, f0_margin, pinyin_cer=cer_margin, nv_cer=cer_margin),
            gate_metric,
            quality=quality,
            quality_weight=quality_weight,
            chosen=chosen,
            rejected=rejected,
            faults=_names(faults, FAULTS, "fault") if faults else (),
        )
    except ValueError as error:
        raise InputError(str(error)) from error
    selection = select(read_scores(scores, rule), rule)
    _write(
        [asdict(found) for found in selection.sets],
        OutputFile("pairs", out, [scores]) if out else None,
    )
    print(selection.summary(), file=sys.stderr)


def _names[Name: str](text: str, known: Sequence[Name], noun: str) -> tuple[Name, ...]:
    given = {name.strip().lower() for name in text.split(",")}
    if unknown := given.difference(known):
        raise InputError(f"unknown {noun} {min(unknown)!r}: choose from {', '.join(known)}")
    return tuple(name for name in known if name in given)


def _write(rows: Sequence[Row], out: OutputFile | None) -> None:
    if out:
        out.write(encode_rows(rows))
    else:
        sys.stdout.buffer.write(encode_rows(rows))

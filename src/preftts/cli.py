"""The `preftts` command. Each command imports what it needs, so `--help` is quick."""

import os
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from preftts.data.json_lines import Row, encode_rows
from preftts.data.manifest import read_manifest, relocated_row
from preftts.devices import resolve_device
from preftts.errors import InputError
from preftts.files import write_atomically
from preftts.preference.records import AXES, Margins, PairRule, Strategy
from preftts.preference.scores_file import read_scores
from preftts.preference.sets import select
from preftts.scoring.registry import METRICS, PitchTracker, load_recogniser, load_speaker_encoder

app = typer.Typer(
    help="Preference post-training for language-model text-to-speech.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

PAPER_METRICS = ",".join(AXES)

Name = TypeVar("Name", bound=str)
Manifest = Annotated[Path, typer.Argument(help="A JSON Lines manifest.")]
Out = Annotated[Path | None, typer.Option(help="File to write. Default: standard output.")]
MetricList = Annotated[str, typer.Option(help="Metrics, separated by commas.")]


@app.command()
def check(
    manifest: Manifest,
    out: Annotated[Path | None, typer.Option(help="Also write the rows, with ids, here.")] = None,
) -> None:
    """Validate a manifest and its audio, and summarise it."""
    from preftts.data.check import check_manifest, summarise

    _check_out(out, manifest)
    utterances, seconds = check_manifest(manifest)
    print(summarise(utterances, seconds))
    if out:
        _write([relocated_row(utterance, out.parent) for utterance in utterances], out)


@app.command()
def score(
    manifest: Manifest,
    metrics: MetricList = PAPER_METRICS,
    asr: Annotated[
        str, typer.Option(help="whisper:MODEL, ctc:MODEL or trained:FOLDER.")
    ] = "whisper:openai/whisper-base",
    speaker: Annotated[str, typer.Option(help="The speaker encoder.")] = "resemblyzer",
    pitch: Annotated[
        PitchTracker, typer.Option(help="harvest follows ESPnet; dio is much cheaper.")
    ] = "harvest",
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    out: Out = None,
) -> None:
    """Add cer, wer, sim or f0_rmse to each row of a manifest."""
    wanted = _names(metrics, METRICS)
    _check_out(out, manifest)
    utterances = read_manifest(manifest)

    from preftts.scoring.files import FileScorer, needed_files

    files = needed_files(utterances, wanted)
    needs_text = "cer" in wanted or "wer" in wanted
    scorer = FileScorer(
        wanted,
        load_recogniser(asr, resolve_device(device)) if needs_text else None,
        load_speaker_encoder(speaker, resolve_device(device)) if "sim" in wanted else None,
        pitch,
    )
    scores = scorer.score(utterances, files)
    rows = [{"id": u.prompt.id} | u.row | new for u, new in zip(utterances, scores, strict=True)]
    _write(rows, out)
    for metric in wanted:
        values = [row[metric] for row in scores if row[metric] is not None]
        mean = f"{sum(values) / len(values):.4f}" if values else "none"
        print(f"{metric}: mean {mean} over {len(values)} of {len(rows)} rows", file=sys.stderr)
    for reason, count in Counter(row["broken"] for row in scores if row["broken"]).items():
        print(f"broken ({reason}): {count}", file=sys.stderr)


@app.command()
def pairs(
    scores: Annotated[Path, typer.Argument(help="Rows with id, prompt_id and the metrics.")],
    strategy: Strategy = "mpo",
    metrics: MetricList = PAPER_METRICS,
    gate: Annotated[float, typer.Option(help="Highest CER of a preferred clip.")] = PairRule.gate,
    cer_margin: float = Margins.cer,
    sim_margin: float = Margins.sim,
    f0_margin: float = Margins.f0_rmse,
    out: Out = None,
) -> None:
    """Build a preference set for each prompt. The defaults are the MPO paper's."""
    try:
        margins = Margins(cer_margin, sim_margin, f0_margin)
        rule = PairRule(strategy, _names(metrics, AXES), gate, margins)
    except ValueError as error:
        raise InputError(str(error)) from error
    _check_out(out, scores)
    selection = select(read_scores(scores, rule), rule)
    _write([asdict(found) for found in selection.sets], out)
    print(selection.summary(), file=sys.stderr)


def _names(text: str, known: Sequence[Name]) -> tuple[Name, ...]:
    given = {name.strip().lower() for name in text.split(",")}
    if unknown := given.difference(known):
        raise InputError(f"unknown metric {min(unknown)!r}: choose from {', '.join(known)}")
    return tuple(name for name in known if name in given)


def _check_out(out: Path | None, source: Path) -> None:
    """Refuse a bad destination before the work, not after it."""
    if out is None:
        return
    if out.resolve() == source.resolve():
        raise InputError(f"{out}: --out would overwrite the input")
    if out.exists() and not out.is_file():
        raise InputError(f"{out}: --out must be a file; leave it out for standard output")
    folder = next(parent for parent in out.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{out}: cannot write in {folder}")


def _write(rows: Sequence[Row], out: Path | None) -> None:
    if out:
        write_atomically(out, encode_rows(rows))
    else:
        sys.stdout.buffer.write(encode_rows(rows))


def main() -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    try:
        app()
    except InputError as error:
        sys.exit(str(error))

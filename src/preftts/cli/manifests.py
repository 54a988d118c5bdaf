"""Commands that need no experiment: from a manifest to its scores and preference sets."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from preftts.api import scores as api
from preftts.api.arguments import Rows, input_files, read_tags
from preftts.cli import options
from preftts.common.outputs import OutputFile
from preftts.data.json_lines import encode_rows
from preftts.preference.rule import MPO_AXES, Chosen, PairRule, Rejected
from preftts.scoring.faults.names import FAULTS
from preftts.scoring.metrics.built_in import F0_RMSE, SIM
from preftts.scoring.metrics.metric import BUILT_IN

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
    from preftts.data.manifests.check import check_manifest, summarise
    from preftts.data.manifests.conversion import converted_manifest

    known = read_tags(tags)
    utterances, seconds = check_manifest(manifest, known)
    print(summarise(utterances, seconds, known))
    if out:
        output = OutputFile("check", out, input_files(utterances, manifest, tags))
        output.write(converted_manifest(utterances, out))


@app.command()
def harden(
    manifest: options.Manifest,
    out: Annotated[Path, typer.Option(help="The manifest to write: its rows, then the new ones.")],
    count: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many to add.")] = 500,
    kind: Annotated[
        list[str] | None,
        typer.Option(
            help="repeats, twisters, numbers or mixed. Default: all that the texts allow."
        ),
    ] = None,
    seed: int = 0,
    experiment: Annotated[
        Path, typer.Option(help="Its params.yaml, if any, says which rows are held out.")
    ] = Path(),
) -> None:
    """Add hard preference prompts to a manifest, made from its own texts."""
    from preftts.common.validation import validated
    from preftts.data.hard_prompts import FIELD, hard_prompts
    from preftts.data.manifests.conversion import converted_manifest
    from preftts.data.manifests.reading import read_manifest
    from preftts.pipeline.config.file import load_config
    from preftts.pipeline.config.sections import DataConfig
    from preftts.text.hard_texts import Kind

    kinds, data = validated(list[Kind], kind or [], "--kind"), DataConfig(manifest=manifest)
    if experiment != Path() or Path("params.yaml").exists():
        with options.inside(experiment):
            data = load_config(Path("params.yaml")).data
    rows = read_manifest(manifest)
    output = OutputFile("harden", out, input_files(rows, manifest))
    new = hard_prompts(rows, data.shares, count, kinds, seed)
    output.write(converted_manifest([*rows, *new], out))
    made = ", ".join(f"{n} {name}" for name, n in Counter(r.row[FIELD] for r in new).items())
    print(f"{out}: {len(rows)} rows and {len(new)} new ones ({made})", file=sys.stderr)


@app.command()
def score(
    manifest: options.Manifest,
    metrics: Annotated[
        str, typer.Option(help=f"Any of {', '.join(BUILT_IN)}, or FILE.py:FUNCTION.")
    ] = PAPER_METRICS,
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
    scored = api.score(
        manifest,
        metrics,
        out=out,
        asr=asr,
        transcript_field=transcript_field,
        speaker=speaker,
        quality=quality,
        pitch=pitch,
        w_nv=w_nv,
        rule=rule,
        tags=tags,
        device=device,
    )
    _show(scored, is_written=bool(out))


@app.command()
def pairs(
    scores: Annotated[Path, typer.Argument(help="Rows with id, prompt_id and the metrics.")],
    strategy: Annotated[
        str, typer.Option(help="mpo, single, combined, pareto or a plug-in.")
    ] = "mpo",
    metrics: Annotated[
        str, typer.Option(help="Any metrics, composite, FIELD:lower or FIELD:higher.")
    ] = PAPER_METRICS,
    gate: Annotated[
        float, typer.Option(help="A preferred clip's worst value of --gate-metric.")
    ] = PairRule.gate,
    gate_metric: Annotated[
        str, typer.Option(help="Any metric, FIELD:lower or FIELD:higher.")
    ] = PairRule.gate_metric,
    cer_margin: float = 0.0,
    sim_margin: float = SIM.margin,
    f0_margin: float = F0_RMSE.margin,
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
    margins = dict.fromkeys(("cer", "pinyin_cer", "nv_cer"), cer_margin)
    sets = api.pairs(
        scores,
        strategy,
        metrics,
        out=out,
        gate=gate,
        gate_metric=gate_metric,
        margins=margins | {SIM.name: sim_margin, F0_RMSE.name: f0_margin},
        quality=quality,
        quality_weight=quality_weight,
        chosen=chosen,
        rejected=rejected,
        faults=[name.strip().lower() for name in faults.split(",") if name],
    )
    _show(sets, is_written=bool(out))


def _show(rows: Rows, is_written: bool) -> None:
    if not is_written:
        sys.stdout.buffer.write(encode_rows(rows))
    print(rows.summary, file=sys.stderr)

"""The `preftts` command. Each command imports what it needs, so `--help` is quick."""

import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, chdir
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from preftts.data.json_lines import Row, encode_rows
from preftts.data.manifest import MAX_TEXT_LENGTH, read_manifest, relocated_row
from preftts.data.records import Prompt
from preftts.errors import InputError
from preftts.files import write_atomically
from preftts.preference.records import (
    AXES,
    MPO_AXES,
    Chosen,
    GateMetric,
    Margins,
    PairRule,
    Rejected,
)
from preftts.preference.scores_file import read_scores
from preftts.preference.sets import select
from preftts.scoring.registry import DEFAULT_RECOGNISER, METRICS, PitchTracker, check_metric
from preftts.text.error_rates import Counting, Rule
from preftts.text.tags import DEFAULT_TAGS, Tags

app = typer.Typer(
    help="Preference post-training for language-model text-to-speech.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

PAPER_METRICS = ",".join(MPO_AXES)

Name = TypeVar("Name", bound=str)
Manifest = Annotated[Path, typer.Argument(help="A JSON Lines manifest.")]
Arm = Annotated[str, typer.Argument(help="An arm, or base, sft or pretrained; or STUDY.ARM.")]
CheckpointCount = Annotated[
    int | None, typer.Option(help="A saved step or epoch. Default: the one that tables report.")
]
ExperimentFolder = Annotated[Path, typer.Option(help="The folder with params.yaml.")]
Out = Annotated[Path | None, typer.Option(help="File to write. Default: standard output.")]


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
    metrics: Annotated[str, typer.Option(help=f"Any of {', '.join(METRICS)}.")] = PAPER_METRICS,
    asr: Annotated[
        str | None,
        typer.Option(
            help="KIND:MODEL, such as whisper:, ctc:, paraformer:, sensevoice: or nv_asr:. "
            f"Default: a row's own transcript, or else {DEFAULT_RECOGNISER}."
        ),
    ] = None,
    transcript_field: Annotated[
        str | None, typer.Option(help="Where every row has its transcript, if not `transcript`.")
    ] = None,
    speaker: Annotated[
        str, typer.Option(help="resemblyzer, or wavlm_large:, xvector: or ecapa: and a model.")
    ] = "resemblyzer",
    quality: Annotated[
        list[str] | None, typer.Option(help="A quality scorer's weights, such as utmos:FILE.")
    ] = None,
    pitch: Annotated[
        PitchTracker, typer.Option(help="harvest follows ESPnet; dio is much cheaper.")
    ] = "harvest",
    w_nv: Annotated[float, typer.Option(help="The cost of a tag in nv_cer.")] = 1,
    rule: Annotated[Rule, typer.Option(help="Whose way of counting errors.")] = "standard",
    tags: Annotated[
        Path | None, typer.Option(help="A YAML file with a tag inventory and its spellings.")
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    out: Out = None,
) -> None:
    """Add error rates, similarity, pitch error or quality to each row of a manifest."""
    from preftts.scoring.manifests import ScoreOptions, score_manifest, summarise

    wanted = list(dict.fromkeys(check_metric(name.strip().lower()) for name in metrics.split(",")))
    _check_out(out, manifest)
    if asr and transcript_field:
        raise InputError("give --asr or --transcript-field, not both")
    try:
        counting = Counting(_read_tags(tags), rule, w_nv)
    except ValueError as error:
        raise InputError(str(error)) from error
    utterances = read_manifest(manifest)
    options = ScoreOptions(
        wanted, counting, asr, transcript_field, speaker, quality or [], pitch, device
    )
    scores = score_manifest(utterances, options)
    rows = [{"id": u.prompt.id} | u.row | new for u, new in zip(utterances, scores, strict=True)]
    _write(rows, out)
    print(summarise(utterances, scores, options), file=sys.stderr)


@app.command()
def pairs(
    scores: Annotated[Path, typer.Argument(help="Rows with id, prompt_id and the metrics.")],
    strategy: Annotated[str, typer.Option(help="mpo, single, combined or a plug-in.")] = "mpo",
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
    out: Out = None,
) -> None:
    """Build a preference set for each prompt. The defaults are the MPO paper's."""
    try:
        rule = PairRule(
            strategy,
            _names(metrics, AXES),
            gate,
            Margins(cer_margin, sim_margin, f0_margin, pinyin_cer=cer_margin, nv_cer=cer_margin),
            gate_metric,
            quality=quality,
            quality_weight=quality_weight,
            chosen=chosen,
            rejected=rejected,
        )
    except ValueError as error:
        raise InputError(str(error)) from error
    _check_out(out, scores)
    selection = select(read_scores(scores, rule), rule)
    _write([asdict(found) for found in selection.sets], out)
    print(selection.summary(), file=sys.stderr)


@app.command()
def export(
    arm: Arm,
    out: Annotated[Path, typer.Argument(help="The folder to create.")],
    checkpoint: CheckpointCount = None,
    experiment: ExperimentFolder = Path(),
) -> None:
    """Write an arm's model as the folder that its own inference code loads."""
    if out.exists():
        raise InputError(f"{out} exists already")
    _check_out(out := out.absolute(), experiment)
    with _inside(experiment):
        from preftts.pipeline.trained_arm import TrainedArm

        TrainedArm.find(arm, checkpoint).export(out)


@app.command()
def synthesize(
    arm: Arm,
    text: str,
    out: Annotated[Path, typer.Option(help="A .wav, .flac or .ogg file to write.")],
    prompt_audio: Annotated[Path | None, typer.Option(help="A clip of the voice.")] = None,
    prompt_text: Annotated[str, typer.Option(help="What that clip says.")] = "",
    speaker: Annotated[str | None, typer.Option(help="For a model without voice prompts.")] = None,
    seed: int = 0,
    checkpoint: CheckpointCount = None,
    experiment: ExperimentFolder = Path(),
) -> None:
    """Speak a text with an arm, sampled as in the tables."""
    from preftts.data.audio import FORMATS
    from preftts.data.check import read_recording

    if out.suffix.lower() not in FORMATS:
        raise InputError(f"{out}: --out must end in one of {', '.join(FORMATS)}")
    if not text.strip() or len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"the text must have 1 to {MAX_TEXT_LENGTH} characters")
    _check_out(out := out.absolute(), prompt_audio or experiment)
    voice = read_recording(prompt_audio, "--prompt-audio") if prompt_audio else None
    with _inside(experiment):
        from preftts.pipeline.trained_arm import TrainedArm

        prompt = Prompt("the text", text.strip(), speaker)
        audio, truncated = TrainedArm.find(arm, checkpoint).speak(prompt, voice, prompt_text, seed)
    write_atomically(out, audio.to_file(FORMATS[out.suffix.lower()]))
    cut = ", cut at the length cap" if truncated else ""
    print(f"{out}: {audio.seconds:.2f} s{cut}", file=sys.stderr)


@app.command()
def prune(
    unused: Annotated[
        bool, typer.Option("--unused", help="Artifacts that params.yaml no longer leads to.")
    ] = False,
    audio: Annotated[
        bool, typer.Option("--audio", help="Candidates' audio that has been scored.")
    ] = False,
    delete: Annotated[bool, typer.Option("--delete", help="Without it, only list them.")] = False,
    experiment: ExperimentFolder = Path(),
) -> None:
    """Free disk in an experiment's store. The tables' scores stay."""
    if delete and not (unused or audio):
        raise InputError("say what to delete: --unused, --audio or both")
    with _inside(experiment):
        from preftts.pipeline.experiment import Experiment
        from preftts.pipeline.pruning import find_surplus

        surplus = find_surplus(Experiment.here(), unused or not audio, audio or not unused)
        print(surplus.summary())
        if delete:
            surplus.delete()
    print(
        f"{len(surplus.reasons)} artifacts " + ("deleted." if delete else "listed, none deleted.")
    )


def _inside(experiment: Path) -> AbstractContextManager[None]:
    if not (experiment / "params.yaml").is_file():
        raise InputError(f"{experiment.absolute()} has no params.yaml: give --experiment")
    return chdir(experiment)


def _read_tags(path: Path | None) -> Tags:
    if path is None:
        return DEFAULT_TAGS
    from preftts.pipeline.config_file import load_tags

    return load_tags(path)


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
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        app()
    except InputError as error:
        sys.exit(str(error))

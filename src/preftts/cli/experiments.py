"""Commands that make an experiment's folder, or work on its store."""

import os
import shlex
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from preftts.cli import options
from preftts.common.errors import InputError
from preftts.common.outputs import OutputFile, require_writable
from preftts.data.manifests.reading import text_fault
from preftts.data.records import Prompt
from preftts.data.sources import Source
from preftts.project.presets import PRESETS

app = typer.Typer()

Arm = Annotated[str, typer.Argument(help="An arm, or base, sft or pretrained; or STUDY.ARM.")]


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="It may exist, but no file in it is replaced.")],
    preset: Annotated[str, typer.Option(help=f"One of {', '.join(PRESETS)}.")] = "demo",
    manifest: Annotated[Path | None, typer.Option(help="Your data, in any known format.")] = None,
    weights: Annotated[
        str | None, typer.Option(help="A folder or hub name, for a model's preset.")
    ] = None,
    git: Annotated[bool, typer.Option(help="Also make it a git repository.")] = False,
    dvc: Annotated[bool, typer.Option(help="Also set up DVC, to share artifacts.")] = False,
) -> None:
    """Write a new experiment."""
    from preftts.project.scaffold import create_experiment

    if preset not in PRESETS:
        raise InputError(f"unknown preset {preset!r}: choose from {', '.join(PRESETS)}")
    tables = create_experiment(folder, preset, manifest, weights, git, dvc)
    first = "table2" if "table2" in tables else tables[0]
    print(f"The settings are in {folder / 'params.yaml'}. Its tables: {', '.join(tables)}.")
    print(f"Next: cd {shlex.quote(str(folder))} && snakemake --cores all {first}")


@app.command()
def export(
    arm: Arm,
    out: Annotated[Path, typer.Argument(help="The folder to create.")],
    checkpoint: Annotated[
        int | None, typer.Option(help="A saved step or epoch. Default: the best on dev prompts.")
    ] = None,
    experiment: options.ExperimentFolder = Path(),
) -> None:
    """Write an arm's model as the folder that its own inference code loads."""
    if os.path.lexists(out):
        raise InputError(f"{out} exists already")
    require_writable(out := out.absolute())
    with options.inside(experiment):
        from preftts.pipeline.outputs.trained_arm import TrainedArm

        trained = TrainedArm.find(arm, checkpoint)
        _tell(trained.run.notice)
        trained, account = trained.chosen() if checkpoint is None else (trained, trained.account())
        _tell(account)
        trained.export(out)


@app.command()
def synthesize(
    arm: Arm,
    text: str,
    out: Annotated[Path, typer.Option(help="A .wav, .flac or .ogg file to write.")],
    prompt_audio: Annotated[Path | None, typer.Option(help="A clip of the voice.")] = None,
    prompt_text: Annotated[str, typer.Option(help="What that clip says.")] = "",
    speaker: Annotated[str | None, typer.Option(help="For a model without voice prompts.")] = None,
    seed: int = 0,
    checkpoint: Annotated[
        int | None, typer.Option(help="A saved step or epoch. Default: the one in the tables.")
    ] = None,
    experiment: options.ExperimentFolder = Path(),
) -> None:
    """Speak a text with an arm, sampled as in the tables."""
    from preftts.data.audio import FORMATS
    from preftts.data.audio.recordings import read_recording

    if out.suffix.lower() not in FORMATS:
        raise InputError(f"{out}: --out must end in one of {', '.join(FORMATS)}")
    if fault := text_fault(text):
        raise InputError(fault)
    output = OutputFile("synthesize", out, filter(None, [prompt_audio]))
    voice = read_recording(Source(prompt_audio), "--prompt-audio") if prompt_audio else None
    with options.inside(experiment):
        from preftts.pipeline.outputs.trained_arm import TrainedArm

        prompt = Prompt("the text", text.strip(), speaker)
        trained = TrainedArm.find(arm, checkpoint)
        _tell(trained.run.notice)
        audio, truncated = trained.speak(prompt, voice, prompt_text, seed)
    output.write(audio.to_file(FORMATS[out.suffix.lower()]))
    cut = ", cut at the length cap" if truncated else ""
    print(f"{out}: {audio.seconds:.2f} s{cut}", file=sys.stderr)


@app.command()
def status(
    tables: Annotated[list[str] | None, typer.Argument(help="Default: all of them.")] = None,
    experiment: options.ExperimentFolder = Path(),
) -> None:
    """Show what is built, stale and left in each stage, and why the stale runs again."""
    with options.inside(experiment):
        from preftts.pipeline.execution.status import Status
        from preftts.pipeline.graph.experiment import Experiment

        found = Experiment.here()
        if unknown := [name for name in tables or [] if name not in found.table_names]:
            raise InputError(
                f"no table is called {unknown[0]}: choose from {', '.join(found.table_names)}"
            )
        found.weights.digests.save()  # or the next command would read all the audio again
        print(Status(found, list(map(found.table, tables or found.tables))).summary())


@app.command()
def prune(
    unused: Annotated[
        bool, typer.Option("--unused", help="Artifacts that params.yaml no longer leads to.")
    ] = False,
    audio: Annotated[
        bool, typer.Option("--audio", help="Candidates' audio that has been scored.")
    ] = False,
    checkpoints: Annotated[
        bool,
        typer.Option("--checkpoints", help="Trained weights that params.yaml no longer leads to."),
    ] = False,
    delete: Annotated[bool, typer.Option("--delete", help="Without it, only list them.")] = False,
    experiment: options.ExperimentFolder = Path(),
) -> None:
    """Free disk in an experiment's store. The tables' scores stay."""
    if not (unused or audio or checkpoints):
        if delete:
            raise InputError("say what to delete: any of --unused, --audio and --checkpoints")
        unused = audio = True
    with options.inside(experiment):
        from preftts.pipeline.execution.pruning import find_surplus
        from preftts.pipeline.execution.run_lock import lock_folder
        from preftts.pipeline.graph.experiment import Experiment

        found = Experiment.here()
        with lock_folder(found.store) if delete else nullcontext():
            surplus = find_surplus(found, unused, audio, checkpoints)
            print(surplus.summary())
            if delete:
                surplus.delete()
    print(
        f"{len(surplus.reasons)} artifacts " + ("deleted." if delete else "listed, none deleted.")
    )
    if surplus.spared and unused:
        print(f"{surplus.spared} trained checkpoints of other settings stay: see --checkpoints.")


def _tell(text: str) -> None:
    if text:
        print(text, file=sys.stderr)

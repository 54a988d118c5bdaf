"""The `preftts` command. Each command imports what it needs, so `--help` is quick."""

import os
import sys
from typing import Annotated

import typer

import preftts
from preftts.cli import experiments, judging, manifests
from preftts.common.errors import InputError, explanation

app = typer.Typer(
    help="Preference post-training for language-model text-to-speech.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (manifests, experiments, judging):
    app.add_typer(module.app)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"preftts {preftts.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(explanation(error))

"""The `preftts` command. Each command imports what it needs, so `--help` is quick."""

import os
import sys

import typer

from preftts.cli import experiments, judging, manifests
from preftts.errors import InputError, explanation

app = typer.Typer(
    help="Preference post-training for language-model text-to-speech.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (manifests, experiments, judging):
    app.add_typer(module.app)


def main() -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(explanation(error))

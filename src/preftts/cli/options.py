"""Options and checks that several commands share."""

from contextlib import AbstractContextManager, chdir
from pathlib import Path
from typing import Annotated

import typer

from preftts.common.errors import InputError
from preftts.scoring.registry import DEFAULT_RECOGNISER, PitchTracker
from preftts.text.error_rates import Rule

Manifest = Annotated[Path, typer.Argument(help="A manifest or data folder of any known format.")]
ExperimentFolder = Annotated[Path, typer.Option(help="The folder with params.yaml.")]
Asr = Annotated[
    str | None,
    typer.Option(
        help="KIND:MODEL, such as whisper:, ctc:, paraformer:, sensevoice: or nv_asr:. "
        f"Default: a row's own transcript, or else {DEFAULT_RECOGNISER}."
    ),
]
TranscriptField = Annotated[
    str | None, typer.Option(help="Where every row has its transcript, if not `transcript`.")
]
SpeakerEncoder = Annotated[
    str, typer.Option(help="resemblyzer, or wavlm_large:, xvector: or ecapa: and a model.")
]
Quality = Annotated[
    list[str] | None, typer.Option(help="A quality scorer's weights, such as utmos:FILE.")
]
Pitch = Annotated[PitchTracker, typer.Option(help="harvest follows ESPnet; dio is much cheaper.")]
TagCost = Annotated[float, typer.Option(help="The cost of a tag in nv_cer.")]
CountingRule = Annotated[Rule, typer.Option(help="Whose way of counting errors.")]
TagsFile = Annotated[
    Path | None, typer.Option(help="A YAML file with a tag inventory and its spellings.")
]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]


def inside(experiment: Path) -> AbstractContextManager[None]:
    if not (experiment / "params.yaml").is_file():
        raise InputError(f"{experiment.absolute()} has no params.yaml: give --experiment")
    return chdir(experiment)

"""Options and checks that several commands share."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, chdir
from pathlib import Path
from typing import Annotated

import typer

from preftts.data.manifest import audio_sources
from preftts.data.records import Utterance
from preftts.errors import InputError
from preftts.scoring.registry import DEFAULT_RECOGNISER, PitchTracker, check_metric
from preftts.text.error_rates import Counting, Rule
from preftts.text.tags import DEFAULT_TAGS, Tags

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


def metric_names(text: str) -> list[str]:
    return list(dict.fromkeys(check_metric(name.strip().lower()) for name in text.split(",")))


def read_tags(path: Path | None) -> Tags:
    if path is None:
        return DEFAULT_TAGS
    from preftts.pipeline.config_file import load_tags

    return load_tags(path)


def counting_of(tags: Path | None, rule: Rule, w_nv: float) -> Counting:
    try:
        return Counting(read_tags(tags), rule, w_nv)
    except ValueError as error:
        raise InputError(str(error)) from error


def inside(experiment: Path) -> AbstractContextManager[None]:
    if not (experiment / "params.yaml").is_file():
        raise InputError(f"{experiment.absolute()} has no params.yaml: give --experiment")
    return chdir(experiment)


def input_files(manifest: Path, rows: Iterable[Utterance], tags: Path | None) -> Iterator[Path]:
    """A sidecar file needs no mention: no command wrote it, so none replaces it."""
    yield from filter(None, (manifest, tags))
    yield from (source.file for row in rows for source in audio_sources(row).values())

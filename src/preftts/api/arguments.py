"""What callers pass, as the values that the domain packages take."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from preftts.common.errors import InputError
from preftts.data.json_lines import Row
from preftts.data.manifests.reading import audio_sources
from preftts.data.records import Utterance
from preftts.scoring.metrics.metric import BUILT_IN, DEFINED, Metric
from preftts.text.error_rates import Counting, Rule
from preftts.text.tags import DEFAULT_TAGS, Tags

type StrPath = str | PathLike[str]
type RowsOrFile = StrPath | Iterable[Mapping[str, Any]]
type Metrics = str | Metric | Iterable[str | Metric]  # one string may hold several, with commas


class Rows(list[Row]):
    """A list of rows, with what the command prints beside them."""

    def __init__(self, rows: Iterable[Row], summary: str = "") -> None:
        super().__init__(rows)
        self.summary = summary


def rows_or_file(given: RowsOrFile) -> Path | list[Any]:
    if isinstance(given, str | PathLike):
        return Path(given)
    if hasattr(given, "columns"):  # a data frame, which would give its columns' names
        given = given.to_dict("records")  # type: ignore[attr-defined]
    return [{k: _plain(v) for k, v in r.items()} if isinstance(r, Mapping) else r for r in given]


def _plain(value: Any) -> Any:
    """As a line of JSON would hold it. pandas writes NaN for what is missing."""
    if isinstance(value, PathLike):
        return str(Path(value))
    value = value.tolist() if hasattr(value, "tolist") else value
    return None if isinstance(value, float) and value != value else value


def metric_names(given: Metrics) -> list[str]:
    if isinstance(given, str | Metric):
        given = given.split(",") if isinstance(given, str) else [given]
    if not (names := list(dict.fromkeys(map(_name, given)))):
        raise InputError("name at least one metric")
    return names


def _name(metric: object) -> str:
    if isinstance(metric, Metric):
        DEFINED[metric.name] = metric  # another may have taken its name since
        return metric.name
    if not isinstance(metric, str):
        raise InputError(f"{metric!r} is not a metric: decorate it with @preftts.metric(...)")
    return name.lower() if (name := metric.strip()).lower() in BUILT_IN else name


def read_tags(path: StrPath | None) -> Tags:
    if path is None:
        return DEFAULT_TAGS
    from preftts.pipeline.config.file import load_tags

    return load_tags(Path(path))


def counting_of(tags: StrPath | None, rule: Rule, w_nv: float) -> Counting:
    try:
        return Counting(read_tags(tags), rule, w_nv)
    except ValueError as error:
        raise InputError(str(error)) from error


def input_files(rows: Iterable[Utterance], *files: object) -> Iterator[Path]:
    """A sidecar file needs no mention: no command wrote it, so none replaces it."""
    yield from (Path(file) for file in files if isinstance(file, str | PathLike))
    yield from (source.file for row in rows for source in audio_sources(row).values())

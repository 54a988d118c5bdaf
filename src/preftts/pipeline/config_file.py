"""Reading `params.yaml`, with each fault named once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from preftts.errors import InputError
from preftts.pipeline.config import Config, merged
from preftts.text.tags import Tags


def load_config(path: Path, overrides: Mapping[str, Any] | None = None) -> Config:
    return _load(path, Config, overrides or {})


def load_tags(path: Path) -> Tags:
    """A file that holds what the `tags` section would."""
    return _load(path, Tags, {})


def _load[Settings](path: Path, kind: type[Settings], overrides: Mapping[str, Any]) -> Settings:
    try:
        # YAML 1.2, in which the `1e-06` that `dvc exp run` writes is a number.
        raw = YAML(typ="safe", pure=True).load(path)
    except (OSError, YAMLError) as error:
        raise InputError(f"{path}: {error}") from error
    if not isinstance(raw, dict):
        raise InputError(f"{path}: must hold a mapping of settings")
    try:
        return TypeAdapter(kind).validate_python(merged(raw, overrides), extra="forbid")
    except ValidationError as error:
        raise InputError("\n".join(f"{path}: {line}" for line in _describe(error))) from error


def _describe(error: ValidationError) -> list[str]:
    faults = error.errors()
    # A fault would come again in every study that inherits it, and in every arm.
    faults = [fault for fault in faults if fault["loc"][:1] != ("studies",)] or faults
    if any("arm_defaults" in fault["loc"] for fault in faults):
        faults = [fault for fault in faults if "arms" not in fault["loc"][:3:2]]
    lines = []
    for fault in faults:
        unknown = fault["type"] in ("extra_forbidden", "unexpected_keyword_argument")
        cause = "unknown key" if unknown else fault["msg"].removeprefix("Value error, ")
        lines.append(": ".join(filter(None, (".".join(map(str, fault["loc"])), cause))))
    return lines

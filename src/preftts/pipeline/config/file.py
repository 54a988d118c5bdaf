"""Reading `params.yaml`, with each fault named once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from preftts.common.errors import InputError
from preftts.common.validation import describe_faults, validated
from preftts.pipeline.config.study import Config, merged
from preftts.text.tags import Tags


def load_config(path: Path, overrides: Mapping[str, Any] | None = None) -> Config:
    try:
        settings = merged(_read(path), overrides or {})
        return TypeAdapter(Config).validate_python(settings, extra="forbid")
    except ValidationError as error:
        # A fault would come again in every study that inherits it, and in every arm.
        faults = [f for f in error.errors() if f["loc"][:1] != ("studies",)] or error.errors()
        if any("arm_defaults" in fault["loc"] for fault in faults):
            faults = [fault for fault in faults if "arms" not in fault["loc"][:3:2]]
        raise InputError(describe_faults(faults, path)) from error


def load_tags(path: Path) -> Tags:
    """A file that holds what the `tags` section would."""
    return validated(Tags, _read(path), path)


def _read(path: Path) -> dict[str, Any]:
    try:
        # YAML 1.2, in which the `1e-06` that `dvc exp run` writes is a number.
        raw = YAML(typ="safe", pure=True).load(path)
    except (OSError, YAMLError) as error:
        raise InputError(f"{path}: {error}") from error
    if not isinstance(raw, dict):
        raise InputError(f"{path}: must hold a mapping of settings")
    return raw

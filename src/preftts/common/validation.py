"""Typed settings from mappings, with each fault in a line of its own."""

from collections.abc import Iterable

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from preftts.common.errors import InputError


def validated[Settings](kind: type[Settings], raw: object, where: object) -> Settings:
    try:
        return TypeAdapter(kind).validate_python(raw, extra="forbid")
    except ValidationError as error:
        raise InputError(describe_faults(error.errors(), where)) from error


def describe_faults(faults: Iterable[ErrorDetails], where: object) -> str:
    lines = []
    for fault in faults:
        unknown = fault["type"] in ("extra_forbidden", "unexpected_keyword_argument")
        cause = "unknown key" if unknown else fault["msg"].removeprefix("Value error, ")
        lines.append(": ".join(filter(None, (str(where), ".".join(map(str, fault["loc"])), cause))))
    return "\n".join(lines)

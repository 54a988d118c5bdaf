"""Backends by name, `KIND` or `KIND:SOURCE`: ours, and those that other packages register."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import Any

from preftts.errors import InputError

# By the module whose absence shows it: the extra that brings a backend's libraries.
EXTRAS = {
    "funasr": "funasr",
    "speechbrain": "speechbrain",
    "phonemizer": "neutts",
    "torchaudio": "llasa",
    "piper_tts": "demo",
    "onnxruntime": "demo",
    "google": "raters",
    "openai": "raters",
}


@cache
def _installed(group: str) -> metadata.EntryPoints:
    return metadata.entry_points(group=group)


@dataclass(frozen=True)
class Registry:
    noun: str
    group: str  # of entry points
    built_in: Mapping[str, str]  # by kind, `module:attribute`, imported only when it is used

    @property
    def kinds(self) -> list[str]:
        return list(dict.fromkeys([*self.built_in, *_installed(self.group).names]))

    def __contains__(self, kind: str) -> bool:
        return kind in self.built_in or kind in self.kinds

    def parse(self, name: str) -> tuple[str, str]:
        kind, _, source = name.partition(":")
        if kind not in self:
            known = ", ".join(sorted(self.kinds))
            raise InputError(f"unknown {self.noun} {name!r}: its kind must be one of {known}")
        return kind, source

    def identity(self, kind: str) -> str:
        """A plug-in's results depend on its version, as ours do on a stage's."""
        if kind in self.built_in:
            return kind
        distribution = self._entry_point(kind).dist
        return f"{kind}=={distribution.version if distribution else ''}"

    def get(self, kind: str) -> Any:
        return self._entry_point(kind).load()

    def create(self, name: str, *arguments: object) -> Any:
        """Call the kind's loader with the source and `arguments`."""
        kind, source = self.parse(name)
        try:
            return self.get(kind)(source, *arguments)
        except ModuleNotFoundError as error:
            raise missing_library(f"the {self.noun} `{kind}`", error) from error

    def _entry_point(self, kind: str) -> metadata.EntryPoint:
        if kind in self.built_in:
            return metadata.EntryPoint(kind, self.built_in[kind], self.group)
        return _installed(self.group)[kind]


def missing_library(user: str, error: ModuleNotFoundError) -> InputError:
    module = (error.name or "").partition(".")[0]
    remedy = f'pip install "preftts[{EXTRAS[module]}]"' if module in EXTRAS else "install it"
    return InputError(f"{user} needs {module}: {remedy}")

"""Components by name: ours, those that other packages register, and those in a user's file.

A name is `KIND` or `KIND:SOURCE`, and a kind may be `FILE.py:ATTRIBUTE`.
"""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

from preftts.common.errors import InputError
from preftts.common.hashing import file_digest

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
    "wandb": "wandb",
    "mlflow": "mlflow",
}
_NAME = re.compile(r"(?P<kind>[^:]+\.py:\w+|[^:]*):?(?P<source>.*)", re.DOTALL)


def split_name(name: str) -> tuple[str, str]:
    """Its kind and its source."""
    found = _NAME.fullmatch(name)
    assert found  # every part may be empty
    return found["kind"], found["source"]


def code_file(kind: str) -> Path | None:
    return Path(kind.partition(":")[0]) if ":" in kind else None


@dataclass(frozen=True)
class Pinned:
    """A component as an artifact's id knows it, with the name that loads it on this machine."""

    identity: str
    name: str

    @property
    def loadable(self) -> str:
        if (file := code_file(split_name(self.name)[0])) and file_digest(file) not in self.identity:
            raise InputError(f"{file} has changed during the run: run the workflow again")
        return self.name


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
        kind, source = split_name(name)
        if file := code_file(kind):
            if not file.is_file():
                raise InputError(f"the {self.noun} {name!r} needs {file}, which does not exist")
        elif kind not in self:
            known = ", ".join(self.kinds)
            raise InputError(f"unknown {self.noun} {name!r}: choose from {known}, or FILE.py:NAME")
        return kind, source

    def identity(self, kind: str) -> str:
        """Results depend on a plug-in's version or a file's contents, as ours on a stage's."""
        if kind in self.built_in:
            return kind
        if file := code_file(kind):
            return f"{kind.partition(':')[2]}=={file_digest(file)}"
        distribution = _installed(self.group)[kind].dist
        return f"{kind}=={distribution.version if distribution else ''}"

    def pinned(self, kind: str) -> Pinned:
        return Pinned(self.identity(kind), kind)

    def get(self, name: str) -> Any:
        kind, _ = self.parse(name)
        if kind in self.built_in:
            return metadata.EntryPoint(kind, self.built_in[kind], self.group).load()
        if not (file := code_file(kind)):
            return _installed(self.group)[kind].load()
        module, attribute = _module(file.resolve(), file_digest(file)), kind.partition(":")[2]
        if not hasattr(module, attribute):
            raise InputError(f"{file} has no {self.noun} called {attribute}")
        return getattr(module, attribute)

    def create(self, name: str, *arguments: object) -> Any:
        """Call the kind's loader with the source and `arguments`."""
        kind, source = self.parse(name)
        try:
            return self.get(kind)(source, *arguments)
        except ModuleNotFoundError as error:
            raise missing_library(f"the {self.noun} `{kind}`", error) from error


@cache
def _module(file: Path, digest: str) -> ModuleType:
    """Not imported, since cached bytecode can outlive a quick edit."""
    module = sys.modules[f"{file.stem}_{digest}"] = ModuleType(f"{file.stem}_{digest}")
    module.__file__ = str(file)
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except Exception as error:
        raise InputError.in_users_code(error, str(file)) from error
    return module


def missing_library(user: str, error: ModuleNotFoundError) -> InputError:
    module = (error.name or "").partition(".")[0]
    remedy = f'pip install "preftts[{EXTRAS[module]}]"' if module in EXTRAS else "install it"
    return InputError(f"{user} needs {module}: {remedy}")

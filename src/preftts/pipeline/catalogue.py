"""The stages, and how each one's code enters its artifacts' ids."""

import ast
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from preftts.hashing import digest

SOURCE_ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Stage:
    """`module` has a function named after the stage.

    An expensive stage has a `version`, raised by hand when its output changes; a test holds
    that rule. A cheap stage has none, and follows the code that it imports.
    """

    module: str
    version: int | None
    from_scratch: bool = False  # one long job that the shards wait for
    jobs_per_gpu: int = 0  # 0: it needs none
    trains_model: bool = False  # may run on several processes

    @property
    def code(self) -> str:
        if self.version is not None:
            return f"version {self.version}"
        return digest(sorted(_syntax(module)[0] for module in _imported_by(self.module)))


def _stage(module: str, version: int | None, **traits: Any) -> Stage:
    return Stage(f"preftts.pipeline.stages.{module}", version, **traits)


def _training(version: int, from_scratch: bool) -> Stage:
    return _stage("training", version, from_scratch=from_scratch, jobs_per_gpu=1, trains_model=True)


STAGES = {
    "corpus": _stage("corpus", 1),
    "prompts": _stage("ingest", 1),
    "ingest": _stage("ingest", 1),
    "subset": _stage("views", 1),
    "select": _stage("views", 1),
    "respell": _stage("views", 1),
    "condition": _stage("views", 1),
    "released": _stage("runs", 1),
    "codec": _stage("codec", 1, from_scratch=True, jobs_per_gpu=2),
    "encode": _stage("codec", 1, jobs_per_gpu=4),
    "recogniser": _stage("recogniser", 1, from_scratch=True, jobs_per_gpu=2),
    "pretrain": _training(1, from_scratch=True),
    "sft": _training(1, from_scratch=True),
    "finetune": _training(1, from_scratch=True),
    "sample": _stage("sample", 1, jobs_per_gpu=1),
    "decode": _stage("codec", 1, jobs_per_gpu=4),
    "transcribe": _stage("analysis", 1, jobs_per_gpu=4),
    "embed": _stage("analysis", 1, jobs_per_gpu=4),
    "pitch": _stage("analysis", 1),
    "profile": _stage("analysis", 1),
    "assess": _stage("analysis", 1, jobs_per_gpu=4),
    "score": _stage("score", None),
    "sets": _stage("sets", None),
    "reference": _stage("training", 1, jobs_per_gpu=1),
    "train": _training(1, from_scratch=False),
    "table": _stage("table", None),
    "choose": _stage("choose", None),
    "trial": _stage("trial", 2, jobs_per_gpu=1),
    "forecast": _stage("forecast", None, jobs_per_gpu=1),
}


@cache
def _imported_by(root: str) -> frozenset[str]:
    """A stage's module and the domain modules that it imports, directly or not."""
    found, pending = set(), {root}
    while pending:
        found.add(module := pending.pop())
        imports = _syntax(module)[1]
        pending |= {name for name in imports if not name.startswith("preftts.pipeline")} - found
    return frozenset(found)


@cache
def _syntax(module: str) -> tuple[str, set[str]]:
    """A module's code without comments, docstrings or layout, and our modules that it imports."""
    tree = ast.parse(_path(module).read_bytes())
    imports = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module:
            imports |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
    ours = {name for name in imports if name.startswith("preftts.") and _path(name).is_file()}
    return ast.dump(tree), ours  # which, unlike `unparse`, does not restyle with each Python


def _path(module: str) -> Path:
    return SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")

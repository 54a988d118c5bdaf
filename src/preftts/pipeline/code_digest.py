"""What stands for a cheap stage's code in its artifacts' ids."""

import ast
from functools import cache
from pathlib import Path

from preftts.common.hashing import digest

SOURCE_ROOT = Path(__file__).parents[2]


@cache
def code_digest(root: str) -> str:
    """Of a stage's module, the bases that it shares, and the domain modules that they import."""
    found, pending = set(), {root}
    while pending:
        found.add(module := pending.pop())
        pending |= set(filter(_is_followed, _syntax(module)[1])) - found
    return digest(sorted(_syntax(module)[0] for module in found))


def _is_followed(module: str) -> bool:
    return not module.startswith("preftts.pipeline") or ".stages.bases." in module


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
    path = SOURCE_ROOT.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")

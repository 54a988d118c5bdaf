"""Keeping files that hold recordings or listeners' names out of `git add .`, wherever they lie."""

import re
from collections.abc import Iterable
from pathlib import Path

IGNORE_FILE = ".gitignore"


def keep_out_of_git(folder: Path, names: Iterable[str]) -> None:
    """A folder's own rules are added to. A new file of rules ignores itself too."""
    path = folder / IGNORE_FILE
    if not path.exists():
        names = [IGNORE_FILE, *names]
    rules = path.read_text("utf-8", "replace") if path.exists() else ""
    wanted = ("/" + re.sub(r"([\\*?\[ ])", r"\\\1", name) for name in names)
    if new := [rule for rule in wanted if rule not in rules.splitlines()]:
        ends_mid_line = rules and not rules.endswith("\n")
        with path.open("a", encoding="utf-8") as file:
            file.write("\n" * bool(ends_mid_line) + "".join(f"{rule}\n" for rule in new))

"""The folder that a report goes to, which may hold one from before there were ledgers."""

import re
from pathlib import Path

from preftts.common.outputs import OutputFolder
from preftts.evaluation.tables.files import table_files

ASSETS, SCRIPT, FIRST_PAGE = "assets", "report.js", "index.html"
VOTES, SCORES, TABLE = "votes.csv", "scores.jsonl", "table"
# What each command writes beside its pages. The first file tells it from the others.
BESIDE_THE_PAGES = {"votes": [VOTES], "compare": [SCORES, *table_files(TABLE)]}


def report_folder(command: str, folder: Path) -> OutputFolder:
    return OutputFolder(command, folder, unlisted_report(folder))


def unlisted_report(folder: Path) -> tuple[str, list[str]] | None:
    """Its command and its files: the pages, and the assets that they link to."""
    if not ((folder / ASSETS / SCRIPT).is_file() and (folder / FIRST_PAGE).is_file()):
        return None
    numbered = (p.name for p in folder.iterdir() if re.fullmatch(r"page-\d+\.html", p.name))
    pages = [FIRST_PAGE, *numbered]
    text = "".join((folder / page).read_text("utf-8", "replace") for page in pages)
    linked = re.findall(rf'"({ASSETS}/[^"/]+)"', text)
    command = next((c for c, own in BESIDE_THE_PAGES.items() if (folder / own[0]).exists()), None)
    names = {*pages, *linked, f"{ASSETS}/{SCRIPT}", *BESIDE_THE_PAGES.get(command or "", [])}
    return command or "report", sorted(name for name in names if (folder / name).is_file())

"""Listening tests, ratings and reports that earlier releases left where git would stage them."""

from pathlib import Path

from preftts.evaluation.listening.votes import VOTES_FOLDER, keep_test_out_of_git
from preftts.evaluation.rating.table import RATINGS_FOLDER
from preftts.evaluation.report.folders import unlisted_report
from preftts.git_ignore import keep_out_of_git


def keep_private_files_out_of_git() -> None:
    """Those in the usual places, in the experiment here."""
    for test in VOTES_FOLDER.glob("*.sqlite"):
        keep_test_out_of_git(test)
    if RATINGS_FOLDER.is_dir():
        keep_out_of_git(RATINGS_FOLDER, [path.name for path in RATINGS_FOLDER.glob("*/")])
    for folder in Path().glob("*/"):
        if report := unlisted_report(folder):
            keep_out_of_git(folder, sorted({name.partition("/")[0] for name in report[1]}))

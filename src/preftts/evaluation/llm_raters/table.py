"""Model ratings as a table, with the same statistics as any other."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from preftts.common.outputs import OutputFolder
from preftts.evaluation.llm_raters import rubric
from preftts.evaluation.llm_raters.panel import RATERS, Request
from preftts.evaluation.tables.files import SUMMARY, table_files
from preftts.evaluation.tables.table import MIN_PROMPTS, Summary, build_table
from preftts.text.tags import plain_tags

RATINGS_FOLDER = Path("ratings")
RATINGS, ANSWERS = "ratings", ".answers"


def ratings_folder(folder: Path) -> OutputFolder:
    """Earlier releases kept no ledger, so their table is known by its summary."""
    names = [name for name in table_files(RATINGS) if (folder / name).is_file()]
    return OutputFolder("rate", folder, ("rate", names) if SUMMARY in names else None)


def ratings_summary(requests: Sequence[Request], systems: Sequence[str], rater: str) -> Summary:
    ratings = pd.DataFrame(
        {"system": system, "prompt_id": request.item.prompt.id, **rating}
        for request in requests
        for system, rating in request.ratings().items()
    )
    means = ratings.groupby(["system", "prompt_id"]).mean()
    means["total"] = means.apply(rubric.total, axis="columns")
    tagged = {r.item.prompt.id for r in requests if plain_tags(r.item.text)}
    about_tags = [*rubric.ABOUT_TAGS, "total"]
    if len(tagged) < MIN_PROMPTS:
        means = means.drop(columns=about_tags)
    means = means.add_prefix("model_")
    scores = {system: means.loc[system].reset_index().assign(broken=None) for system in systems}
    within = {f"model_{name}": tagged for name in about_tags}
    note = f"These are model ratings, not listeners': the mean of {RATERS} answers of `{rater}`."
    return Summary(build_table(scores, list(means), within), [note])

"""A finished table's files and its training curves, copied to where git and DVC follow them."""

from pathlib import Path

from preftts.pipeline.graph.experiment import FIRST_STUDY, Experiment
from preftts.pipeline.store.artifacts import RESULTS
from preftts.pipeline.store.formats import HISTORY

TABLES, CURVES = RESULTS / "tables", RESULTS / "curves"


def published_files(experiment: Experiment, table: str) -> dict[Path, Path]:
    """Each file's place, with its source in the store."""
    folder, study = experiment.verified(experiment.table(table)), experiment.study_of(table)
    files = {TABLES / file.name: file for file in folder.glob(f"{table}.*")}
    graph, prefix = experiment.graph(study), "" if study == FIRST_STUDY else f"{study}."
    for arm in graph.study.tables[table].arms:
        if arm in graph.study.arms and experiment.is_built(run := graph.train(arm)):
            files[CURVES / f"{prefix}{arm}.csv"] = run.folder / HISTORY
    return files

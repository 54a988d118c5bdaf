"""What the store holds about a table, as the values that reports, listeners and raters take."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from preftts.common.errors import InputError
from preftts.evaluation.lineup import Audio, Item
from preftts.evaluation.listening.results import read_results
from preftts.evaluation.listening.votes import VOTES_FOLDER
from preftts.evaluation.llm_raters.table import RATINGS_FOLDER
from preftts.evaluation.report.folders import FIRST_PAGE, report_folder
from preftts.evaluation.report.pages import write_report
from preftts.evaluation.report.records import Comparison, Training
from preftts.evaluation.tables.files import SUMMARY, read_summary
from preftts.evaluation.tables.papers import PAPER_TABLES
from preftts.pipeline.execution.on_demand import ensure_built
from preftts.pipeline.graph.experiment import Experiment
from preftts.pipeline.graph.table_contents import TableContents
from preftts.pipeline.outputs.clips import clips_by_prompt, own_voices
from preftts.pipeline.stage import Node
from preftts.pipeline.store import formats
from preftts.scoring.metrics.registry import computable

POOL_SHARDS = 8  # enough candidates to show how the axes correlate


def write_experiment_report(tables: Sequence[TableContents], folder: Path) -> Path:
    tests = {path.stem: read_results(path) for path in sorted(VOTES_FOLDER.glob("*.sqlite"))}
    rated = {
        p.parent.name: read_summary(p.parent) for p in sorted(RATINGS_FOLDER.glob(f"*/{SUMMARY}"))
    }
    with report_folder("report", folder).writing() as built:
        write_report(map(_comparison, tables), built, tests, rated)
    return folder / FIRST_PAGE


def built_lineup(table: str) -> tuple[list[Item], list[str]]:
    """The prompts and the rows of a table of the experiment here."""
    contents = TableContents(experiment := Experiment.here(), table)
    if not experiment.is_built(contents.node):
        raise InputError(
            f"{table} is not built with the settings now in params.yaml: build it first"
        )
    ensure_built(experiment, contents.needs, "Decoding audio that has been pruned.")
    return _lineup(contents), list(contents.scores)


def _lineup(contents: TableContents) -> list[Item]:
    """Of a prompt's several candidates, the first."""

    def clips(nodes: Sequence[Node]) -> dict[str, Audio]:
        found = clips_by_prompt(_folders(contents, contents.at_hand(nodes)))
        return {prompt: own[0] for prompt, own in found.items()}

    shards = contents.shards
    by_row = {row: clips(nodes) for row, nodes in contents.audio.items()}
    recordings = clips([shard.recordings for shard in shards])
    voices = clips(own_voices(shards))
    prompts = formats.read_prompts(_folders(contents, [shard.prompts for shard in shards]))
    return [
        Item(
            prompt,
            {row: found[name] for row, found in by_row.items() if name in found},
            recordings.get(name),
            voices.get(name),
        )
        for name, prompt in prompts.items()
    ]


def _comparison(contents: TableContents) -> Comparison:
    graph, (folder,) = contents.graph, _folders(contents, [contents.node])
    runs = {arm: graph.train(arm) for arm in contents.config.arms if arm in graph.study.arms}
    figure = folder / f"{contents.name}.png"
    return Comparison(
        contents.name,
        read_summary(folder),
        {row: _scores(contents, nodes) for row, nodes in contents.scores.items()},
        _lineup(contents),
        PAPER_TABLES.get(contents.config.paper or ""),
        figure.read_bytes() if figure.exists() else None,
        {arm: found for arm, run in runs.items() if (found := _training(contents, arm, run))},
        _pool(contents, runs),
    )


def _pool(contents: TableContents, runs: Mapping[str, Node]) -> pd.DataFrame | None:
    """The candidates of the arm with the most axes, on those axes."""
    arms = contents.graph.study.arms
    goals = {a: [m.name for m in computable(arms[a].goals)] for a in runs if arms[a].has_pool}
    if not (arm := max(goals, key=lambda name: len(goals[name]), default=None)):
        return None
    scores = _scores(contents, runs[arm].inputs["sets"][0].inputs["scores"][:POOL_SHARDS])
    return scores.filter(["prompt_id", *goals[arm]]) if len(scores) else None


def _training(contents: TableContents, name: str, run: Node) -> Training | None:
    if len(folders := _folders(contents, nodes := [run, *run.inputs.get("sets", [])])) < len(nodes):
        return None
    study, history = contents.graph.study, pd.read_csv(folders[0] / formats.HISTORY)
    arm = study.arms[name]
    last = arm.schedule.length[1]
    start = arm.start or ("base" if study.base else "sft")
    rows = [(0, start), *contents.node.curves.get(name, [(arm.reported or last, name)])]
    points = [(round(len(history) * n / last), row) for n, row in rows if row in contents.scores]
    counts = (json.loads((sets / formats.COUNTS).read_bytes()) for sets in folders[1:])
    return Training(history, points, next(counts, None))


def _scores(contents: TableContents, nodes: Sequence[Node]) -> pd.DataFrame:
    return formats.read_scores(_folders(contents, nodes))


def _folders(contents: TableContents, nodes: Sequence[Node]) -> list[Path]:
    """Those that are built, once their files have been checked."""
    experiment = contents.experiment
    return [experiment.verified(node) for node in nodes if experiment.is_built(node)]

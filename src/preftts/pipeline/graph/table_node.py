"""A table's node: each row's scores for each seed, and what its notes say."""

from pathlib import PurePath
from typing import TYPE_CHECKING

from preftts.common.registry import code_file, split_name
from preftts.pipeline.graph.shards import require_audio
from preftts.pipeline.stage import between
from preftts.pipeline.stages.bases.checkpoint import Checkpoint
from preftts.pipeline.stages.measuring.score import Score
from preftts.pipeline.stages.preferences.train import Train
from preftts.pipeline.stages.preferences.train_online import TrainOnline
from preftts.pipeline.stages.reports.table import Scorers, Table
from preftts.preference.rule import COMPOSITE
from preftts.scoring.metrics.registry import computable

if TYPE_CHECKING:
    from preftts.pipeline.graph.study_graph import Graph


def seeded(name: str, seed: int) -> str:
    return f"{name}.seed{seed}" if seed else name


def table_node(graph: Graph, name: str) -> Table:
    study = graph.study
    arms, table, scoring, guards = (
        study.arms,
        study.tables[name],
        study.scoring,
        study.evaluation.guards,
    )
    rows, held_out = graph.rows_of(table), graph.held_out(table)
    require_audio(held_out, f"tables.{name}", computable([*table.metrics, *guards]), table.arms)
    runs = {arm: graph.train(arm) for arm in table.arms if arm in arms}
    curves = {arm: curve for arm in runs if (curve := graph.curve(table, arm))}

    def judged(row: str, seed: int) -> list[Score]:
        label, model = seeded(row, seed), rows[row][seed]
        return [
            graph.judge(shard, [*table.metrics_on(number), *guards], table.rule, label, model)
            for number, shard in enumerate(held_out)
        ]

    def work(model: Checkpoint | None) -> list[str]:
        """All that was made on the way from the starting model to this one."""
        return [node.id for node in between([graph.start.node], [model.node] if model else [])[1:]]

    return Table(
        label=name,
        scores={row: judged(row, 0) for row in rows},
        further_seeds={
            f"{row}/{seed}": judged(row, seed) for row in rows for seed in range(1, len(rows[row]))
        },
        sets={arm: [run.sets] for arm, run in runs.items() if isinstance(run, Train)},
        rollouts={arm: _rollouts(run) for arm, run in runs.items() if isinstance(run, TrainOnline)},
        work={row: list(map(work, own)) for row, own in rows.items()} if table.cost else None,
        name=name,
        rows=list(rows),
        metrics=table.metrics,
        guards=guards,
        contrasts=table.contrasts,
        shards=table.shards,
        split=study.split_of(table),
        prompts=table.prompts,
        rule=table.rule,
        scoring=Scorers(
            judge=_without_paths(scoring.judge),
            reward=_without_paths(scoring.reward),
            tag_judge=scoring.tag_judge and _without_paths(scoring.tag_judge),
            speaker=_without_paths(scoring.speaker),
            pitch=scoring.pitch,
            precision=scoring.precision,
        ),
        composites={a: arms[a].pairs.quality for a in runs if COMPOSITE.name in arms[a].pairs.axes},
        paper=table.paper,
        scatter=table.scatter,
        sweeps=[(title, list(values.items())) for title, values in table.sweeps.items()],
        curves=curves,
        units=sorted({arms[arm].schedule.length[0] for arm in curves}),
    )


def _rollouts(run: TrainOnline) -> str:
    unit, count = run.schedule.length
    rewards = ", ".join(f"{axis} (weight {weight:g})" for axis, _, weight in run.rewards)
    return (
        f"online for {count} {unit}{'s' * (count > 1)}, in batches of {run.schedule.batch_size} "
        f"prompts with {run.sampling.candidates} candidates each, rewarded by {rewards}"
    )


def _without_paths(scorer: str) -> str:
    """Tables name their scorers and are committed, so an absolute path leaves only its end."""
    kind, source = split_name(scorer)
    parts = (PurePath(kind).name if code_file(kind) else kind, source)
    return ":".join(PurePath(p).name if PurePath(p).is_absolute() else p for p in parts if p)

"""One study as a graph: from its starting model to each arm and each table."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import PurePath

from preftts.common.hashing import seed_for
from preftts.common.registry import code_file, split_name
from preftts.pipeline.config.sections import TableConfig
from preftts.pipeline.config.study import Study
from preftts.pipeline.graph.earlier_runs import EarlierRuns
from preftts.pipeline.graph.score_nodes import ScoreNodes
from preftts.pipeline.graph.shards import (
    MissingDataError,
    Shard,
    Shards,
    require_audio,
    shards_of,
)
from preftts.pipeline.graph.starting_model import StartingModel
from preftts.pipeline.stage import CodesNode, PromptsNode
from preftts.pipeline.stages.bases.checkpoint import Checkpoint
from preftts.pipeline.stages.data.select import Select
from preftts.pipeline.stages.data.subset import Subset
from preftts.pipeline.stages.measuring.score import Score
from preftts.pipeline.stages.preferences.reference import Reference
from preftts.pipeline.stages.preferences.sets import Sets
from preftts.pipeline.stages.preferences.train import Train
from preftts.pipeline.stages.reports.choose import Choose
from preftts.pipeline.stages.reports.table import Scorers, Table
from preftts.pipeline.stages.speech.sample import Sample
from preftts.preference.groups import Origin
from preftts.preference.rule import COMPOSITE, MPO_AXES, STRATEGIES
from preftts.sampling.settings import SAMPLERS, Sampling
from preftts.scoring.metrics.built_in import CER, NV_CER, PCER
from preftts.scoring.metrics.registry import computable
from preftts.text.error_rates import Rule
from preftts.training.settings import OBJECTIVES


@dataclass(frozen=True)
class Round:
    start: Checkpoint  # what is sampled from and trained, which is also the reference
    candidates: Sampling
    number: int = 0


def _after_earlier_rounds(graph: Graph, arm: str) -> int:
    before = graph.study.arms[arm].start
    return _after_earlier_rounds(graph, before) + graph.shard_count(before) if before else 0


class Graph:
    def __init__(
        self,
        starting: StartingModel,
        study: Study,
        shards: Shards,
        earlier: EarlierRuns,
        first_shard: Callable[[Graph, str], int] = _after_earlier_rounds,
    ) -> None:
        self.starting, self.study, self.shards, self.earlier = starting, study, shards, earlier
        self.seed, self._first_shard = starting.config.seed, first_shard
        self.score_nodes = ScoreNodes(starting, study, shards)
        self.table, self.train = cache(self._table), cache(self._train)

    @cached_property
    def tables(self) -> dict[str, Table]:
        """Those that the data allow."""
        tables = {}
        for name in self.study.tables:
            with suppress(MissingDataError):
                tables[name] = self.table(name)
        return tables

    @property
    def listed_arms(self) -> list[str]:
        listed = {arm for name in self.tables for arm in self.study.tables[name].arms}
        return [arm for arm in self.study.arms if arm in listed]

    def rows_of(self, table: TableConfig) -> dict[str, Checkpoint | None]:
        """Each row's model. The recordings and their resynthesis have none."""
        rows: dict[str, Checkpoint | None] = {}
        for arm in table.arms:
            if curve := self._curve(table, arm):
                rows |= {row: self.checkpoint(arm, count) for count, row in curve}
            else:
                rows[arm] = self.checkpoint(arm) if arm in self.study.model_rows else None
        return rows

    def _curve(self, table: TableConfig, name: str) -> list[tuple[int, str]]:
        if not (table.by_step and (arm := self.study.arms.get(name))):
            return []
        return [(count, f"{name}_{arm.schedule.length[0]}_{count}") for count in arm.saved]

    def _table(self, name: str) -> Table:
        arms, table, scoring = self.study.arms, self.study.tables[name], self.study.scoring
        rows, held_out = self.rows_of(table), self.held_out(table)
        require_audio(held_out, f"tables.{name}", computable(table.metrics), table.arms)
        trained = {arm: arms[arm].pairs for arm in table.arms if arm in arms}
        curves = {arm: curve for arm in trained if (curve := self._curve(table, arm))}
        return Table(
            label=name,
            scores={
                row: [
                    self.judge(shard, table.metrics_on(number), table.rule, row, model)
                    for number, shard in enumerate(held_out)
                ]
                for row, model in rows.items()
            },
            sets={arm: [self.train(arm).sets] for arm in trained},
            name=name,
            rows=list(rows),
            metrics=table.metrics,
            shards=table.shards,
            split=self.study.split_of(table),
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
            composites={
                a: rule.quality for a, rule in trained.items() if COMPOSITE.name in rule.axes
            },
            paper=table.paper,
            scatter=table.scatter,
            sweeps=[(title, list(values.items())) for title, values in table.sweeps.items()],
            curves=curves,
            units=sorted({arms[arm].schedule.length[0] for arm in curves}),
        )

    def held_out(self, table: TableConfig) -> list[Shard]:
        shards = shards_of(self.shards, self.study.split_of(table))
        shards = [shard for number, shard in enumerate(shards) if table.metrics_on(number)]
        if (count := table.prompts) == "all":
            return shards
        tags = self.study.spelling.part("corpus")
        return [
            replace(s, prompts=Select(label=s.label, prompts=s.prompts, tag_count=count, tags=tags))
            for s in shards
        ]

    def choice(self, name: str) -> Choose:
        """Among an arm's checkpoints, on development prompts."""
        arm, shards = self.study.arms[name], shards_of(self.shards, "dev")
        unit, guard = arm.schedule.length[0], (NV_CER if arm.pairs.hears_tags else CER).name
        counts = {"start": 0} | {f"{unit}_{count}": count for count in arm.saved}
        scores = {
            row: [
                self.judge(shard, [guard, *arm.pairs.goals], "standard", f"{name}_{row}", model)
                for shard in shards[: self.study.evaluation.choice_shards]
            ]
            for row, count in counts.items()
            for model in [self.checkpoint(name, count) if count else self.round_of(name).start]
        }
        rows = list(counts.items())
        return Choose(label=name, scores=scores, rows=rows, goals=arm.pairs.goals, guard=guard)

    def round_of(self, name: str) -> Round:
        arms, sampling = self.study.arms, self.study.candidates
        if not (before := arms[name].start):
            return Round(self.start, sampling)
        # Arms that continue one arm share a pool if they ask for as many candidates.
        sampling = replace(sampling, candidates=arms[name].candidates or sampling.candidates)
        return Round(self.checkpoint(before), sampling, self.round_of(before).number + 1)

    @cached_property
    def start(self) -> Checkpoint:
        starting, base = self.starting, self.study.base
        if base is None:
            return starting.sft
        shards = shards_of(self.shards, *base.splits)
        return starting.fine_tuned(
            "base", starting.sft, base, self.study, shards, learns_names=True
        )

    def checkpoint(self, row: str, count: int | None = None) -> Checkpoint:
        study, starting = self.study, self.starting
        if arm := study.arms.get(row):
            unit, last = arm.schedule.length
            return Checkpoint(
                self.train(row), unit, count or arm.reported or last, starting.precision
            )
        if row == "sft" and (base := study.base):
            schedule = base.sft_schedule or study.arm_defaults.schedule
            phase = base.model_copy(update={"schedule": schedule, "lora": study.arm_defaults.lora})
            return starting.fine_tuned(
                "subset", self.start, phase, study, self.preference, learns_names=False
            )
        return starting.pretrained if row == "pretrained" else self.start

    @cached_property
    def preference(self) -> list[Shard]:
        shards, hours = shards_of(self.shards, "preference"), self.study.preference_hours
        if hours is None:
            return shards
        subset = Subset(
            label="preference",
            prompts=[shard.prompts for shard in shards],
            audio=[shard.recordings for shard in shards],
            hours=hours,
            tags=self.study.spelling.part("corpus"),
        )
        return [
            replace(s, prompts=Select(label=s.label, prompts=s.prompts, subset=subset))
            for s in shards
        ]

    def prompts_of(self, name: str) -> list[Shard]:
        """The preference shards that an arm trains on."""
        shards, first = self.preference, self._first_shard(self, name)
        return [shards[(first + offset) % len(shards)] for offset in range(self.shard_count(name))]

    def shard_count(self, name: str) -> int:
        return min(self.study.arms[name].shards or len(self.preference), len(self.preference))

    def spoken(self, shard: Shard, untagged: bool = False) -> PromptsNode:
        return self.starting.spoken(self.study, shard, untagged)

    def _sample(
        self, model: Checkpoint, prompts: PromptsNode, sampling: Sampling, label: str, seed: int
    ) -> Sample:
        sampler = SAMPLERS.pinned(self.starting.config.model.sampler)
        return Sample(
            label=label,
            prompts=prompts,
            sampling=sampling,
            seed=seed,
            sampler=sampler,
            **model.fields,
        )

    def pool(self, shard: Shard, origin: Origin, round_: Round) -> CodesNode:
        """The codes that all arms with one start share."""
        if origin == "recording":
            return self.starting.encode(shard.recordings)
        untagged, sampling = origin == "untagged", round_.candidates
        if untagged:
            sampling = replace(sampling, candidates=1)
        name, seed = f"{'untagged' if untagged else 'pool'}.{shard.label}", self.seed
        if round_.number:
            name, seed = f"round{round_.number + 1}.{name}", seed_for(seed, "round", round_.number)
        return self._sample(round_.start, self.spoken(shard, untagged), sampling, name, seed)

    def reference(self, shard: Shard, origin: Origin, round_: Round) -> Reference:
        codes, prompts = self.pool(shard, origin, round_), self.spoken(shard)
        return Reference(label=codes.label, prompts=prompts, codes=codes, **round_.start.fields)

    def pool_scores(
        self, name: str, shards: Sequence[Shard], round_: Round
    ) -> dict[Origin, list[Score]]:
        arm = self.study.arms[name]
        metrics = computable(arm.pairs.measures)
        return {
            origin: [
                self.score_nodes.score(
                    shard,
                    None if origin == "recording" else self.pool(shard, origin, round_),
                    metrics,
                    arm.reward or self.study.scoring.reward,
                    # So that MPO's arms agree on it, and a whisper cannot win on CER alone.
                    needs_voicing=any(metric.name in MPO_AXES for metric in metrics),
                )
                for shard in shards
            ]
            for origin in arm.pairs.origins
        }

    def _train(self, name: str) -> Train:
        arm, shards, round_ = self.study.arms[name], self.prompts_of(name), self.round_of(name)
        rule, objective = arm.pairs, OBJECTIVES.pinned(arm.loss.objective)
        require_audio(shards, f"arms.{name}", rule.axes.values(), rule.origins)
        sets = Sets(
            label=name,
            scores=self.pool_scores(name, shards, round_),
            rule=rule,
            min_sets=arm.min_sets,
            candidates=arm.candidates,
            plugin=None
            if rule.strategy in STRATEGIES.built_in
            else STRATEGIES.identity(rule.strategy),
        )
        run = Train(
            label=name,
            prompts=[self.spoken(shard) for shard in shards],
            sets=sets,
            codes={o: [self.pool(shard, o, round_) for shard in shards] for o in rule.origins},
            reference={o: [self.reference(s, o, round_) for s in shards] for o in rule.origins},
            loss=replace(arm.loss, objective=objective.identity),
            objective=objective,
            schedule=arm.schedule,
            saved_steps=arm.saved_steps,
            seed=self.seed,
            lora=arm.lora,
            **round_.start.fields,
        )
        return self.earlier.adopted(run)

    def held_out_codes(self, shard: Shard, row: str, model: Checkpoint | None) -> CodesNode | None:
        """None for the recordings."""
        if model:
            sampling, label = self.study.evaluation.sampling, f"{row}.{shard.label}"
            return self._sample(model, self.spoken(shard), sampling, label, self.seed)
        return self.starting.encode(shard.recordings, shifts=1) if row == "resynthesis" else None

    def judge(
        self, shard: Shard, names: list[str], rule: Rule, row: str, model: Checkpoint | None
    ) -> Score:
        metrics, scoring = computable(names), self.study.scoring
        heard = [metric for metric in metrics if "transcript" in metric.needs]
        judge, tag_judge = scoring.judge, None
        if scoring.tag_judge and heard == [PCER]:  # nobody asks for the words
            judge = scoring.tag_judge
        elif any(metric.needs_tags for metric in heard):
            tag_judge = scoring.tag_judge
        codes = self.held_out_codes(shard, row, model)
        return self.score_nodes.score(shard, codes, metrics, judge, tag_judge, rule)


def _without_paths(scorer: str) -> str:
    """Tables name their scorers and are committed, so an absolute path leaves only its end."""
    kind, source = split_name(scorer)
    parts = (PurePath(kind).name if code_file(kind) else kind, source)
    return ":".join(PurePath(p).name if PurePath(p).is_absolute() else p for p in parts if p)

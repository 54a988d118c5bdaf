"""One study as a graph: from its starting model to each arm and each table."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

from preftts.common.hashing import seed_for
from preftts.pipeline.config.sections import ArmConfig, TableConfig
from preftts.pipeline.config.study import Study
from preftts.pipeline.graph.earlier_runs import EarlierRuns
from preftts.pipeline.graph.given_nodes import GivenNodes
from preftts.pipeline.graph.score_nodes import ScoreNodes
from preftts.pipeline.graph.shards import (
    MissingDataError,
    Planner,
    Shard,
    Shards,
    require_audio,
    shards_of,
)
from preftts.pipeline.graph.starting_model import StartingModel
from preftts.pipeline.graph.table_node import seeded, table_node
from preftts.pipeline.stage import CodesNode, PromptsNode, SetsNode
from preftts.pipeline.stages.bases.arm import ArmFields
from preftts.pipeline.stages.bases.checkpoint import Checkpoint
from preftts.pipeline.stages.data.disputed import Disputed
from preftts.pipeline.stages.data.select import Select
from preftts.pipeline.stages.data.subset import Subset, SubsetNode
from preftts.pipeline.stages.measuring.score import Score
from preftts.pipeline.stages.preferences.reference import Reference
from preftts.pipeline.stages.preferences.sets import Sets
from preftts.pipeline.stages.preferences.train import Train
from preftts.pipeline.stages.preferences.train_online import TrainOnline
from preftts.pipeline.stages.reports.choose import Choose
from preftts.pipeline.stages.reports.table import Table
from preftts.pipeline.stages.speech.sample import Sample
from preftts.preference.groups import Origin
from preftts.preference.rule import COMPOSITE, STRATEGIES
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
    seed: int = 0  # of the arm that it continues


def _after_earlier_rounds(graph: Graph, arm: str) -> int:
    before = graph.study.arms[arm].start
    return _after_earlier_rounds(graph, before) + graph.shard_count(before) if before else 0


def _within(shards: Sequence[Shard], subset: SubsetNode) -> list[Shard]:
    return [
        replace(s, prompts=Select(label=s.label, prompts=s.prompts, subset=subset)) for s in shards
    ]


class Graph:
    def __init__(
        self,
        starting: StartingModel,
        study: Study,
        shards: Shards,
        earlier: EarlierRuns,
        planner: Planner,
        first_shard: Callable[[Graph, str], int] = _after_earlier_rounds,
    ) -> None:
        self.starting, self.study, self.shards, self.earlier = starting, study, shards, earlier
        self.seed, self._first_shard = starting.config.seed, first_shard
        self.score_nodes = ScoreNodes(starting, study, shards)
        self.planner, self.given = planner, cache(GivenNodes(starting, study, shards, planner).of)
        self.table, self._runs = cache(partial(table_node, self)), cache(self._train)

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

    def train(self, name: str, seed: int = 0) -> Train | TrainOnline:
        """`seed` counts an arm's runs from 0."""
        return self._runs(name, seed)

    def rows_of(self, table: TableConfig) -> dict[str, Sequence[Checkpoint | None]]:
        """Each row's model for each seed. The recordings and their resynthesis have none."""
        rows: dict[str, Sequence[Checkpoint | None]] = {}
        for name in table.arms:
            seeds = range(arm.seeds if (arm := self.study.arms.get(name)) else 1)
            if name not in self.study.model_rows:
                rows[name] = [None]
                continue
            for count, row in self.curve(table, name) or [(0, name)]:
                rows[row] = [self.checkpoint(name, count, seed) for seed in seeds]
        return rows

    def curve(self, table: TableConfig, name: str) -> list[tuple[int, str]]:
        if not (table.by_step and (arm := self.study.arms.get(name))):
            return []
        return [(count, f"{name}_{arm.schedule.length[0]}_{count}") for count in arm.saved]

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
        unit, guard = arm.schedule.length[0], (NV_CER if arm.hears_tags else CER).name
        guards = self.study.evaluation.guards
        counts = {"start": 0} | {f"{unit}_{count}": count for count in arm.saved}
        scores = {
            row: [
                self.judge(shard, [guard, *arm.goals, *guards], "standard", f"{name}_{row}", model)
                for shard in shards[: self.study.evaluation.choice_shards]
            ]
            for row, count in counts.items()
            for model in [self.checkpoint(name, count) if count else self.round_of(name).start]
        }
        rows = list(counts.items())
        return Choose(
            label=name, scores=scores, rows=rows, goals=arm.goals, guard=guard, guards=guards
        )

    def round_of(self, name: str, seed: int = 0) -> Round:
        arms, sampling = self.study.arms, self.study.candidates
        if not (before := arms[name].start):
            return Round(self.start, sampling)
        # Arms that continue one arm share a pool if they ask for as many candidates.
        sampling = replace(sampling, candidates=arms[name].candidates or sampling.candidates)
        seed %= arms[before].seeds
        start = self.checkpoint(before, None, seed)
        return Round(start, sampling, self.round_of(before).number + 1, seed)

    @cached_property
    def start(self) -> Checkpoint:
        starting, base = self.starting, self.study.base
        if base is None:
            return starting.sft
        shards = shards_of(self.shards, *base.splits)
        return starting.fine_tuned(
            "base", starting.sft, base, self.study, shards, learns_names=True
        )

    def checkpoint(self, row: str, count: int | None = None, seed: int = 0) -> Checkpoint:
        study, starting = self.study, self.starting
        if arm := study.arms.get(row):
            unit, last = arm.schedule.length
            return Checkpoint(
                self.train(row, seed), unit, count or arm.reported or last, starting.precision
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
        return _within(shards, subset)

    def prompts_of(self, name: str, seed: int = 0) -> list[Shard]:
        """The preference shards that an arm trains on."""
        arm = self.study.arms[name]
        if arm.focus and arm.start:
            return self._disputed(arm.start, seed % self.study.arms[arm.start].seeds, arm.focus)
        shards, first = self.preference, self._first_shard(self, name)
        return [shards[(first + offset) % len(shards)] for offset in range(self.shard_count(name))]

    def _disputed(self, name: str, seed: int, share: float) -> list[Shard]:
        arm, shards = self.study.arms[name], self.prompts_of(name, seed)
        scores = self.pool_scores(name, shards, self.round_of(name, seed))["synthetic"]
        subset = Disputed(
            label=name, scores=scores, rule=arm.pairs, candidates=arm.candidates, share=share
        )
        return _within(shards, subset)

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
            name = f"{seeded(f'round{round_.number + 1}', round_.seed)}.{name}"
            seed = seed_for(seed, "round", round_.number)
        return self._sample(round_.start, self.spoken(shard, untagged), sampling, name, seed)

    def reference(self, shard: Shard, codes: CodesNode, round_: Round) -> Reference:
        prompts = self.spoken(shard)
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
                    is_reward=True,
                )
                for shard in shards
            ]
            for origin in arm.pairs.origins
        }

    def _train(self, name: str, seed: int) -> Train | TrainOnline:
        arm, round_ = self.study.arms[name], self.round_of(name, seed)
        objective = OBJECTIVES.pinned(arm.loss.objective)
        fields = ArmFields(
            label=seeded(name, seed),
            loss=replace(arm.loss, objective=objective.identity),
            objective=objective,
            schedule=arm.schedule,
            saved_steps=arm.saved_steps,
            seed=seed_for(self.seed, "training", seed) if seed else self.seed,
            lora=arm.lora,
        )
        if arm.preferences:
            sets, given = self.given(name)
            return self._offline(sets, {"synthetic": given}, round_, fields)
        shards, rule = self.prompts_of(name, seed), arm.pairs
        require_audio(shards, f"arms.{name}", rule.axes.values(), rule.origins)
        if arm.loss.is_online:
            return self._online(arm, shards, round_, fields)
        selected = Sets(
            label=name,
            scores=self.pool_scores(name, shards, round_),
            rule=rule,
            min_sets=arm.min_sets,
            candidates=arm.candidates,
            plugin=None
            if rule.strategy in STRATEGIES.built_in
            else STRATEGIES.identity(rule.strategy),
            keeps_rewards=True if arm.loss.takes == "scored_pairs" else None,
        )
        pools = {o: [(s, self.pool(s, o, round_)) for s in shards] for o in rule.origins}
        return self.earlier.adopted(self._offline(selected, pools, round_, fields))

    def _offline(
        self,
        sets: SetsNode,
        pools: Mapping[Origin, Sequence[tuple[Shard, CodesNode]]],
        round_: Round,
        fields: ArmFields,
    ) -> Train:
        return Train(
            prompts=[self.spoken(shard) for shard, _ in pools["synthetic"]],
            sets=sets,
            codes={origin: [codes for _, codes in own] for origin, own in pools.items()},
            reference={o: [self.reference(*p, round_) for p in own] for o, own in pools.items()},
            **fields,
            **round_.start.fields,
        )

    def _online(
        self, arm: ArmConfig, shards: Sequence[Shard], round_: Round, fields: ArmFields
    ) -> TrainOnline:
        rule, sampling = arm.pairs, self.study.candidates
        ranking: dict[str, object] = {"w_nv": rule.w_nv, "faults": list(rule.faults)}
        if rule.is_gated:
            ranking["gate"] = [rule.gate_on.name, rule.gate_on.sign, rule.gate]
        if COMPOSITE.name in rule.axes:
            ranking["composite"] = [rule.quality_metric.name, rule.quality_weight]
        return TrainOnline(
            prompts=[self.spoken(shard) for shard in shards],
            texts=[shard.prompts for shard in shards],
            voices=[shard.voices for shard in shards],
            references=[shard.references for shard in shards],
            codec=self.starting.codec,
            sampling=replace(sampling, candidates=arm.candidates or sampling.candidates),
            sampler=SAMPLERS.pinned(self.starting.config.model.sampler),
            rule=rule,
            ranking=ranking,
            rewards=[(axis, rule.axes[axis].sign, w) for axis, w in arm.reward_weights.items()],
            **self.score_nodes.online(rule, arm.reward or self.study.scoring.reward),
            **fields,
            **round_.start.fields,
        )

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

"""One study as a graph: from its starting model to the node of each table."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import PurePath
from typing import Any

from preftts.hashing import seed_for
from preftts.pipeline.config import ScoringConfig, Study, TableConfig
from preftts.pipeline.earlier_runs import EarlierRuns
from preftts.pipeline.foundation import Checkpoint, Foundation, Inputs
from preftts.pipeline.measurements import Measurements
from preftts.pipeline.nodes import Node
from preftts.pipeline.origins import role
from preftts.pipeline.shards import MissingDataError, Shard, Shards, require_audio, shards_of
from preftts.preference.records import MPO_AXES, STRATEGY_PLUGINS, Origin
from preftts.sampling.settings import Sampling
from preftts.text.error_rates import RATES, TAG_RATES, Rule


@dataclass(frozen=True)
class Round:
    start: Checkpoint  # what is sampled from and trained, which is also the reference
    candidates: Sampling
    number: int = 0


class Graph:
    def __init__(
        self, foundation: Foundation, study: Study, shards: Shards, earlier: EarlierRuns
    ) -> None:
        self.earlier = earlier
        self.foundation = foundation
        self.study = study
        self.shards = shards
        self.seed = foundation.config.seed
        self.measurements = Measurements(foundation, study, shards)
        self.table = cache(self._table)
        self.train = cache(self._train)

    @cached_property
    def tables(self) -> dict[str, Node]:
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

    def _table(self, name: str) -> Node:
        arms, table = self.study.arms, self.study.tables[name]
        rows: dict[str, Checkpoint | None] = {}
        curves: dict[str, list[tuple[int, str]]] = {}
        for arm in table.arms:
            if arm in arms and table.by_step:
                unit = arms[arm].schedule.length[0]
                curves[arm] = [(count, f"{arm}_{unit}_{count}") for count in arms[arm].saved]
                rows |= {row: self.checkpoint(arm, count) for count, row in curves[arm]}
            else:
                rows[arm] = self.checkpoint(arm) if arm in self.study.model_rows else None
        trained = [arm for arm in table.arms if arm in arms]
        params = table.model_dump(exclude={"arms", "by_step"}) | {
            "name": name,
            "rows": list(rows),
            "curves": curves,
            "units": sorted({arms[arm].schedule.length[0] for arm in curves}),
            "split": self.study.split_of(table),
            "sweeps": [[title, list(values.items())] for title, values in table.sweeps.items()],
            "scoring": _without_paths(self.study.scoring),
            "pairs": {arm: arms[arm].pairs for arm in trained},
        }
        held_out = self.held_out(table)
        require_audio(held_out, f"tables.{name}", [*table.metrics, *table.arms])
        inputs = {
            f"scores:{row}": [
                self.judge(shard, table.metrics_on(number), table.rule, row, model)
                for number, shard in enumerate(held_out)
            ]
            for row, model in rows.items()
        }
        inputs |= {f"sets:{arm}": list(self.train(arm).inputs["sets"]) for arm in trained}
        return Node("table", name, params, inputs)

    def held_out(self, table: TableConfig) -> list[Shard]:
        shards = shards_of(self.shards, self.study.split_of(table))
        shards = [shard for number, shard in enumerate(shards) if table.metrics_on(number)]
        if table.prompts == "all":
            return shards
        picking = {"prompts": table.prompts, "tags": self.study.spelling.part("corpus")}
        return [self.selected(shard, picking, {}) for shard in shards]

    def round_of(self, name: str) -> Round:
        arms, sampling = self.study.arms, self.study.candidates
        if not (before := arms[name].start):
            return Round(self.start, sampling)
        # Arms that continue one arm share a pool if they ask for as many candidates.
        sampling = replace(sampling, candidates=arms[name].candidates or sampling.candidates)
        return Round(self.checkpoint(before), sampling, self.round_of(before).number + 1)

    @cached_property
    def start(self) -> Checkpoint:
        foundation, base = self.foundation, self.study.base
        if base is None:
            return foundation.sft
        shards = shards_of(self.shards, *base.splits)
        return foundation.continued("finetune", "base", foundation.sft, base, self.study, shards)

    def checkpoint(self, row: str, count: int | None = None) -> Checkpoint:
        study, foundation = self.study, self.foundation
        if arm := study.arms.get(row):
            unit, last = arm.schedule.length
            return Checkpoint(
                self.train(row), unit, count or arm.reported or last, foundation.precision
            )
        if row == "sft" and (base := study.base):
            schedule = base.sft_schedule or study.arm_defaults.schedule
            phase = base.model_copy(update={"schedule": schedule, "lora": study.arm_defaults.lora})
            return foundation.continued("sft", "subset", self.start, phase, study, self.preference)
        return foundation.pretrained if row == "pretrained" else self.start

    def selected(self, shard: Shard, params: Mapping[str, object], inputs: Inputs) -> Shard:
        node = Node("select", shard.label, params, inputs | {"prompts": [shard.prompts]})
        return replace(shard, prompts=node)

    @cached_property
    def preference(self) -> list[Shard]:
        shards, hours = shards_of(self.shards, "preference"), self.study.preference_hours
        if hours is None:
            return shards
        params = {"hours": hours, "tags": self.study.spelling.part("corpus")}
        inputs = {"prompts": [s.prompts for s in shards], "audio": [s.recordings for s in shards]}
        subset = Node("subset", "preference", params, inputs)
        return [self.selected(shard, {}, {"subset": [subset]}) for shard in shards]

    def prompts_of(self, name: str) -> list[Shard]:
        """The preference shards that an arm trains on."""
        shards, first = self.preference, self.first_shard(name)
        return [shards[(first + offset) % len(shards)] for offset in range(self.shard_count(name))]

    def shard_count(self, name: str) -> int:
        return min(self.study.arms[name].shards or len(self.preference), len(self.preference))

    def first_shard(self, name: str) -> int:
        """The one after those of the rounds before."""
        before = self.study.arms[name].start
        return self.first_shard(before) + self.shard_count(before) if before else 0

    def spoken(self, shard: Shard, untagged: bool = False) -> Node:
        return self.foundation.spoken(self.study, shard, untagged)

    def _sample(
        self, model: Checkpoint, prompts: Node, sampling: Sampling, name: str, seed: int
    ) -> Node:
        params = model.params | {"sampling": sampling, "seed": seed}
        return Node("sample", name, params, model.inputs | {"prompts": [prompts]})

    def pool(self, shard: Shard, origin: Origin, round_: Round) -> Node:
        """The codes that all arms with one start share."""
        if origin == "recording":
            return self.foundation.encode(shard.recordings)
        untagged, sampling = origin == "untagged", round_.candidates
        if untagged:
            sampling = replace(sampling, candidates=1)
        name, seed = f"{'untagged' if untagged else 'pool'}.{shard.label}", self.seed
        if round_.number:
            name, seed = f"round{round_.number + 1}.{name}", seed_for(seed, "round", round_.number)
        return self._sample(round_.start, self.spoken(shard, untagged), sampling, name, seed)

    def reference(self, shard: Shard, origin: Origin, round_: Round) -> Node:
        codes = self.pool(shard, origin, round_)
        inputs = round_.start.inputs | {"prompts": [self.spoken(shard)], "codes": [codes]}
        return Node("reference", codes.label, round_.start.params, inputs)

    def pool_scores(self, name: str, shards: list[Shard], round_: Round) -> Inputs:
        arm = self.study.arms[name]
        metrics = set(arm.pairs.measures)
        if metrics.intersection(MPO_AXES):
            metrics.update(MPO_AXES)  # so that MPO's arms agree on which candidates are broken
        return {
            role("scores", origin): [
                self.measurements.score(
                    shard,
                    shard.recordings if origin == "recording" else self.pool(shard, origin, round_),
                    metrics,
                    arm.reward or self.study.scoring.reward,
                )
                for shard in shards
            ]
            for origin in arm.pairs.origins
        }

    def _train(self, name: str) -> Node:
        arm, shards, round_ = self.study.arms[name], self.prompts_of(name), self.round_of(name)
        require_audio(shards, f"arms.{name}", [*arm.pairs.metrics, *arm.pairs.origins])
        pairing = {"rule": arm.pairs, "min_sets": arm.min_sets, "candidates": arm.candidates}
        if arm.pairs.is_plugin:
            pairing["plugin"] = STRATEGY_PLUGINS.identity(arm.pairs.strategy)
        sets = Node("sets", name, pairing, self.pool_scores(name, shards, round_))
        params = round_.start.params | {
            "loss": arm.loss,
            "schedule": arm.schedule,
            "saved_steps": arm.saved_steps,
            "seed": self.seed,
        }
        if arm.lora:
            params["lora"] = arm.lora
        inputs = round_.start.inputs | {"prompts": [self.spoken(s) for s in shards], "sets": [sets]}
        for origin in arm.pairs.origins:
            inputs[role("codes", origin)] = [self.pool(shard, origin, round_) for shard in shards]
            inputs[role("reference", origin)] = [self.reference(s, origin, round_) for s in shards]
        return self.earlier.adopted(Node("train", name, params, inputs))

    def judge(
        self, shard: Shard, metrics: list[str], rule: Rule, row: str, model: Checkpoint | None
    ) -> Node:
        scoring, source = self.study.scoring, shard.recordings
        if model:
            sampling, name = self.study.evaluation.sampling, f"{row}.{shard.label}"
            source = self._sample(model, self.spoken(shard), sampling, name, self.seed)
        elif row == "resynthesis":
            source = self.foundation.encode(shard.recordings, shifts=1)
        judge, rates = scoring.judge, set(metrics).intersection(RATES)
        tag_judge = scoring.tag_judge if rates.intersection(TAG_RATES) else None
        if tag_judge and rates == {"pcer"}:  # nobody asks for the words
            judge, tag_judge = tag_judge, None
        return self.measurements.score(shard, source, metrics, judge, tag_judge, rule)


def _without_paths(scoring: ScoringConfig) -> dict[str, Any]:
    """Tables name their scorers and are committed, so an absolute path leaves only its end."""

    def shortened(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(shortened, value))
        kind, _, source = str(value).partition(":")
        return f"{kind}:{PurePath(source).name}" if PurePath(source).is_absolute() else value

    return {key: shortened(value) for key, value in scoring.model_dump(mode="json").items()}

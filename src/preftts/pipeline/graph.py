"""One study as a graph: from its starting model to the node of each table."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from preftts.pipeline.config import Study, TableConfig
from preftts.pipeline.digests import FileDigests
from preftts.pipeline.foundation import Checkpoint, Foundation, Inputs, model_prompts
from preftts.pipeline.measurements import Measurements
from preftts.pipeline.nodes import Node
from preftts.pipeline.origins import role
from preftts.pipeline.shards import Shard, Shards, shards_of
from preftts.preference.records import MPO_AXES, Origin
from preftts.sampling.settings import Sampling


class Graph:
    def __init__(
        self, foundation: Foundation, study: Study, shards: Shards, digests: FileDigests
    ) -> None:
        self.foundation = foundation
        self.study = study
        self.shards = shards
        self.seed = foundation.config.seed
        self.measurements = Measurements(foundation, study, shards, digests)

    def table(self, name: str) -> Node:
        table, arms = self.study.tables[name], self.study.arms
        rows: dict[str, Checkpoint | None] = {}
        curves: dict[str, list[tuple[int, str]]] = {}
        trained = [arm for arm in table.arms if arm in arms]
        for arm in table.arms:
            if arm not in trained:
                rows[arm] = self._built_in_model(arm)
                continue
            unit, last = arms[arm].schedule.length
            for count in arms[arm].saved if table.by_step else [arms[arm].reported or last]:
                row = f"{arm}_{unit}_{count}" if table.by_step else arm
                rows[row] = Checkpoint(self._train(arm), unit, count)
                if table.by_step:
                    curves.setdefault(arm, []).append((count, row))
        params = table.model_dump(exclude={"arms", "by_step"}) | {
            "name": name,
            "rows": list(rows),
            "curves": curves,
            "units": sorted({arms[arm].schedule.length[0] for arm in curves}),
            "split": self.study.evaluation.split,
            "scoring": self.study.scoring,
            "pairs": {arm: arms[arm].pairs for arm in trained},
        }
        inputs = {f"scores:{row}": self._judge(table, row, model) for row, model in rows.items()}
        inputs |= {f"sets:{arm}": [self._sets(arm)] for arm in trained}
        return Node("table", name, params, inputs)

    @cached_property
    def _start(self) -> Checkpoint:
        """What the arms start from, which is also their reference."""
        foundation, base = self.foundation, self.study.base
        if base is None:
            return foundation.sft
        shards = shards_of(self.shards, *base.splits)
        return foundation.continued("finetune", "base", foundation.sft, base, self.study, shards)

    def _built_in_model(self, row: str) -> Checkpoint | None:
        """None for the rows that no model speaks."""
        if row == "sft" and (base := self.study.base):
            schedule = base.sft_schedule or self.study.arm_defaults.schedule
            phase = base.model_copy(update={"schedule": schedule})
            shards = self._preference
            return self.foundation.continued(
                "sft", "subset", self._start, phase, self.study, shards
            )
        if row in ("sft", "base"):
            return self._start
        return self.foundation.pretrained if row == "pretrained" else None

    def _selected(self, shard: Shard, params: Mapping[str, object], inputs: Inputs) -> Shard:
        node = Node("select", shard.label, params, inputs | {"prompts": [shard.prompts]})
        return replace(shard, prompts=node)

    @cached_property
    def _preference(self) -> list[Shard]:
        shards, hours = shards_of(self.shards, "preference"), self.study.preference_hours
        if hours is None:
            return shards
        params = {"hours": hours, "tags": self.study.spelling.part("corpus")}
        inputs = {"prompts": [s.prompts for s in shards], "audio": [s.recordings for s in shards]}
        subset = Node("subset", "preference", params, inputs)
        return [self._selected(shard, {}, {"subset": [subset]}) for shard in shards]

    def _sample(self, model: Checkpoint, prompts: Node, sampling: Sampling, name: str) -> Node:
        params = model.params | {"sampling": sampling, "seed": self.seed}
        return Node("sample", name, params, model.inputs | {"prompts": [prompts]})

    def _pool(self, shard: Shard, origin: Origin) -> Node:
        """The codes that all arms share."""
        if origin == "recording":
            return self.foundation.encode(shard)
        untagged, sampling = origin == "untagged", self.study.candidates
        prompts = model_prompts(self.study, shard, untagged)
        if untagged:
            sampling = replace(sampling, candidates=1)
        name = "untagged" if untagged else "pool"
        return self._sample(self._start, prompts, sampling, f"{name}.{shard.label}")

    def _sets(self, name: str) -> Node:
        arm = self.study.arms[name]
        metrics = set(arm.pairs.measures)
        if metrics.intersection(MPO_AXES):
            metrics.update(MPO_AXES)  # so that MPO's arms agree on which candidates are broken
        inputs = {
            role("scores", origin): [
                self.measurements.score(
                    shard,
                    shard.recordings if origin == "recording" else self._pool(shard, origin),
                    metrics,
                    arm.reward or self.study.scoring.reward,
                )
                for shard in self._preference
            ]
            for origin in arm.pairs.origins
        }
        return Node("sets", name, {"rule": arm.pairs, "min_sets": arm.min_sets}, inputs)

    def _train(self, name: str) -> Node:
        arm, start = self.study.arms[name], self._start
        params = start.params | {
            "loss": arm.loss,
            "schedule": arm.schedule,
            "saved_steps": arm.saved_steps,
            "seed": self.seed,
        }
        prompts = [model_prompts(self.study, shard) for shard in self._preference]
        inputs = start.inputs | {"prompts": prompts, "sets": [self._sets(name)]}
        for origin in arm.pairs.origins:
            codes = [self._pool(shard, origin) for shard in self._preference]
            inputs[role("codes", origin)] = codes
            inputs[role("reference", origin)] = [
                Node(
                    "reference",
                    c.label,
                    start.params,
                    start.inputs | {"prompts": [p], "codes": [c]},
                )
                for p, c in zip(prompts, codes, strict=True)
            ]
        return Node("train", name, params, inputs)

    def _judge(self, table: TableConfig, row: str, model: Checkpoint | None) -> list[Node]:
        evaluation, scoring, scores = self.study.evaluation, self.study.scoring, []
        tag_judge = scoring.tag_judge if table.counts_tags else None
        for shard in shards_of(self.shards, evaluation.split):
            if table.prompts != "all":
                params = {"prompts": table.prompts, "tags": self.study.spelling.part("corpus")}
                shard = self._selected(shard, params, {})
            if model:
                prompts = model_prompts(self.study, shard)
                source = self._sample(model, prompts, evaluation.sampling, f"{row}.{shard.label}")
            elif row == "resynthesis":
                source = self.foundation.encode(shard, shifts=1)
            else:
                source = shard.recordings
            scores.append(
                self.measurements.score(
                    shard, source, table.metrics, scoring.judge, tag_judge, table.rule
                )
            )
        return scores

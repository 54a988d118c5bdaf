"""The experiment as a graph: from the configuration to the node of each table."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from preftts.errors import InputError
from preftts.pipeline.config import BASELINE, Config, PhaseConfig, TableConfig
from preftts.pipeline.digests import FileDigests
from preftts.pipeline.nodes import Node
from preftts.pipeline.shards import Shard, Shards
from preftts.sampling.settings import Sampling


@dataclass(frozen=True)
class Checkpoint:
    node: Node
    step: int


class Graph:
    def __init__(self, config: Config, shards: Shards, digests: FileDigests) -> None:
        self.config = config
        self.shards = shards
        self.digests = digests

    def table(self, name: str, table: TableConfig) -> Node:
        rows: dict[str, list[Node]] = {}
        curves: dict[str, list[tuple[int, str]]] = {}
        trained = [arm for arm in table.arms if arm in self.config.arms]
        for arm in table.arms:
            if arm not in trained:
                rows[arm] = self._built_in_row(arm)
                continue
            steps = self.config.arms[arm].saved_steps
            for step in steps if table.by_step else steps[-1:]:
                row = f"{arm}_step_{step}" if table.by_step else arm
                rows[row] = self._evaluate(Checkpoint(self._train(arm), step), row)
                if table.by_step:
                    curves.setdefault(arm, []).append((step, row))
        params = {
            "name": name,
            "rows": list(rows),
            "metrics": table.metrics,
            "curves": curves,
            "paper": table.paper,
            "split": self.config.evaluation.split,
            "scoring": self.config.scoring,
        }
        inputs = {f"scores:{row}": scores for row, scores in rows.items()}
        inputs |= {f"sets:{arm}": [self._sets(arm)] for arm in trained}
        return Node("table", name, params, inputs)

    def _split(self, split: str) -> list[Shard]:
        if not self.shards[split]:
            raise InputError(f"the {split} split has no rows: see `data` in params.yaml")
        return self.shards[split]

    @cached_property
    def _codec(self) -> Node:
        params = self.config.codec.model_dump() | {"seed": self.config.seed}
        audio = [shard.recordings for shard in self._split("train")]
        return Node("codec", "world", params, {"audio": audio})

    def _encode(self, shard: Shard, shifts: int) -> Node:
        inputs = {"codec": [self._codec], "audio": [shard.recordings]}
        return Node("encode", shard.label, {"shifts": shifts}, inputs)

    def _encoded(self, shards: list[Shard]) -> dict[str, list[Node]]:
        return {
            "prompts": [shard.prompts for shard in shards],
            "codes": [self._encode(shard, self.config.model.shifts) for shard in shards],
        }

    @cached_property
    def _recogniser(self) -> Node:
        assert self.config.recogniser  # the configuration checks this
        shards = self._split("train")
        params = self.config.recogniser.model_dump() | {"seed": self.config.seed}
        inputs = {"codec": [self._codec], "audio": [shard.recordings for shard in shards]}
        return Node("recogniser", "ctc", params, inputs | self._encoded(shards))

    def _phase(
        self,
        stage: str,
        phase: PhaseConfig,
        params: dict[str, object],
        start: dict[str, list[Node]],
    ) -> Checkpoint:
        params |= phase.model_dump(exclude={"splits"}) | {"seed": self.config.seed}
        shards = [shard for split in phase.splits for shard in self._split(split)]
        node = Node(stage, "llama", params, start | self._encoded(shards))
        return Checkpoint(node, phase.schedule.steps)

    @cached_property
    def _pretrained(self) -> Checkpoint:
        model = self.config.model
        return self._phase(
            "pretrain", model.pretrain, {"shape": model.shape}, {"codec": [self._codec]}
        )

    @cached_property
    def _sft(self) -> Checkpoint:
        start = self._pretrained
        return self._phase(
            "sft", self.config.model.sft, {"step": start.step}, {"model": [start.node]}
        )

    def _sample(self, model: Checkpoint, shard: Shard, sampling: Sampling, name: str) -> Node:
        params = {"step": model.step, "sampling": sampling, "seed": self.config.seed}
        inputs = {"model": [model.node], "prompts": [shard.prompts]}
        return Node("sample", f"{name}.{shard.label}", params, inputs)

    def _scorer(self, stage: str, scorer: str, label: str, inputs: dict[str, list[Node]]) -> Node:
        """A local model enters the id by its contents, a hub model by its name."""
        if scorer == "trained":
            return Node(stage, label, {"scorer": scorer}, inputs | {"model": [self._recogniser]})
        kind, _, source = scorer.partition(":")
        identity = scorer
        if source and Path(source).exists():
            identity = f"{kind}:{self.digests.of_tree(Path(source))}"
        return Node(stage, label, {"scorer": identity}, inputs, local={"scorer": scorer})

    def _score(self, shard: Shard, source: Node, recogniser: str) -> Node:
        """Scores of the candidates in `source`, or of the recordings if that is what it holds."""
        scoring, prompts = self.config.scoring, {"prompts": [shard.prompts]}
        if source.stage == "ingest":
            audio, candidates = source, []
        else:
            candidates = [source]
            audio = Node("decode", source.label, {}, {"codec": [self._codec], "codes": candidates})

        def embed(clips: Node) -> list[Node]:
            return [self._scorer("embed", scoring.speaker, clips.label, {"audio": [clips]})]

        def pitch(clips: Node) -> list[Node]:
            return [Node("pitch", clips.label, {"tracker": scoring.pitch}, {"audio": [clips]})]

        heard = self._scorer("transcribe", recogniser, audio.label, prompts | {"audio": [audio]})
        inputs = prompts | {
            "candidates": candidates,
            "transcripts": [heard],
            "embeddings": embed(audio),
            "voices": embed(shard.voices),
            "contours": pitch(audio),
            "references": pitch(shard.references),
        }
        return Node("score", source.label, {}, inputs)

    @cached_property
    def _pool(self) -> dict[str, list[Node]]:
        """The scored candidates that all arms share."""
        shards = self._split("preference")
        samples = [self._sample(self._sft, s, self.config.candidates, "pool") for s in shards]
        pool: dict[str, list[Node]] = {"prompts": [], "scores": [], "reference": []}
        for shard, sample in zip(shards, samples, strict=True):
            inputs = {"model": [self._sft.node], "prompts": [shard.prompts], "codes": [sample]}
            pool["prompts"].append(shard.prompts)
            pool["scores"].append(self._score(shard, sample, self.config.scoring.reward))
            pool["reference"].append(
                Node("reference", sample.label, {"step": self._sft.step}, inputs)
            )
        return pool | {"codes": samples}

    def _sets(self, name: str) -> Node:
        arm = self.config.arms[name]
        params = {"rule": asdict(arm.pairs), "min_sets": arm.min_sets}
        return Node("sets", name, params, {"scores": self._pool["scores"]})

    def _train(self, name: str) -> Node:
        arm = self.config.arms[name]
        params = {
            "step": self._sft.step,
            "loss": arm.loss,
            "schedule": arm.schedule,
            "saved_steps": arm.saved_steps,
            "seed": self.config.seed,
        }
        inputs = {role: self._pool[role] for role in ("prompts", "codes", "reference")}
        return Node(
            "train", name, params, inputs | {"model": [self._sft.node], "sets": [self._sets(name)]}
        )

    @property
    def _held_out(self) -> list[Shard]:
        return self._split(self.config.evaluation.split)

    def _judge(self, sources: list[Node]) -> list[Node]:
        pairs = zip(self._held_out, sources, strict=True)
        return [self._score(shard, source, self.config.scoring.judge) for shard, source in pairs]

    def _evaluate(self, model: Checkpoint, name: str) -> list[Node]:
        sampling = self.config.evaluation.sampling
        return self._judge([self._sample(model, shard, sampling, name) for shard in self._held_out])

    def _built_in_row(self, name: str) -> list[Node]:
        if name == "recordings":
            return self._judge([shard.recordings for shard in self._held_out])
        if name == "resynthesis":
            return self._judge([self._encode(shard, shifts=1) for shard in self._held_out])
        return self._evaluate(self._sft if name == BASELINE else self._pretrained, name)

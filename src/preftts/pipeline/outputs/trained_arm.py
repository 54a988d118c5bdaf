"""A finished arm outside the workflow: exported for its own inference code, or made to speak."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from preftts.common.devices import resolve_device
from preftts.common.errors import InputError, raise_problems
from preftts.data.audio import Waveform
from preftts.data.codes import stream_of
from preftts.data.records import Prompt, Voice
from preftts.models.exporting import export_model
from preftts.models.protocols import SpeechLM
from preftts.models.registry import RENDER_WITHOUT_A_VOICE
from preftts.pipeline.backends import checkpoint_folder
from preftts.pipeline.execution.on_demand import ensure_built
from preftts.pipeline.graph.as_trained import AsTrained
from preftts.pipeline.graph.experiment import Experiment
from preftts.pipeline.graph.study_graph import Graph
from preftts.pipeline.stage import Node
from preftts.pipeline.stages.bases.checkpoint import Checkpoint
from preftts.pipeline.store.artifacts import stage_of
from preftts.pipeline.store.lineage import inputs_of
from preftts.sampling.settings import SAMPLERS
from preftts.text.tags import plain_tags
from preftts.training.memory import cast_weights

WITHOUT_RECORDINGS = "The recordings are not here, so what needs them was not measured.\n\n"


@dataclass(frozen=True)
class TrainedArm:
    experiment: Experiment
    run: AsTrained
    count: int | None  # the step or epoch; None for the one in the tables

    @classmethod
    def find(cls, name: str, count: int | None) -> Self:
        """`ARM`, from the first study that has it, or `STUDY.ARM`."""
        experiment = Experiment.here()
        study, _, arm = name.rpartition(".")
        for key, settings in experiment.studies.items():
            if study in ("", key) and arm in settings.model_rows:
                graph = experiment.graph(key)
                saved = graph.study.arms[arm].saved if arm in graph.study.arms else []
                if count not in (None, *saved):
                    raise InputError(f"{name} has no checkpoint {count}; it has {saved or 'one'}")
                return cls(experiment, AsTrained.find(graph, arm), count)
        known = [f"{key}.{arm}" for key, s in experiment.studies.items() for arm in s.model_rows]
        raise InputError(f"no arm is called {name!r}: choose from {', '.join(known)}")

    @property
    def graph(self) -> Graph:
        return self.run.graph

    @property
    def checkpoint(self) -> Checkpoint:
        return self.run.checkpoint(self.count)

    def chosen(self) -> tuple[Self, str]:
        """The checkpoint that does best on development prompts, and the account of that."""
        graph, name = self.graph, self.run.name
        if name not in graph.study.arms:
            return self, f"{name} has one checkpoint."
        self._finished(self.checkpoint.node)
        remedy = f"name one of the checkpoints {graph.study.arms[name].saved} with --checkpoint"
        if not graph.shards["dev"]:
            raise InputError(f"the dev split has no rows to choose on: add some, or {remedy}")
        node = self.experiment.choice(self.run)
        ensure_built(self.experiment, [node], f"Judging {name} on development prompts.")
        account = self.account()
        choice = json.loads((self.experiment.verified(node) / "choice.json").read_bytes())
        if not choice["checkpoint"]:
            raise InputError(f"{account}To export one all the same, {remedy}.")
        return replace(self, count=choice["checkpoint"]), account

    def account(self) -> str:
        """How its checkpoints did on development prompts, if they have been judged."""
        if self.run.name not in self.graph.study.arms or not self.graph.shards["dev"]:
            return ""
        if not self.experiment.is_built(node := self.experiment.choice(self.run)):
            return ""
        account = (self.experiment.verified(node) / "report.md").read_text("utf-8")
        return account if node.id == self.run.choice.id else WITHOUT_RECORDINGS + account

    def _finished(self, node: Node) -> Path:
        experiment = self.experiment
        if stage_of(node.id) == "released":
            return experiment.store.folder(node.id)
        if not experiment.is_built(node):
            if not self._was_deleted(node):
                raise InputError(
                    f"{node.label} is not built with the settings now in params.yaml: "
                    "first build a table that lists this arm"
                )
            ensure_built(experiment, [node], f"Training {node.label} again: it has been deleted.")
        return experiment.verified(node)

    def _was_deleted(self, node: Node) -> bool:
        """Then a table that is built already would not bring it back."""
        lineage = self.experiment.earlier.lineage
        readers = (r for stage in ("sample", "decode") for r in lineage.of_stage(stage).values())
        return (
            self.run.was_damaged
            or self.experiment.store.awaits_repair(node.id)
            or any(node.id in inputs_of(record) for record in readers)
        )

    def _model(self, device: str) -> SpeechLM:
        saved = self.checkpoint
        folder = checkpoint_folder(self._finished(saved.node), saved.unit, saved.count)
        return self.experiment.starting.backends.load_model(folder, device)

    def export(self, folder: Path) -> None:
        model, backend = self._model("cpu"), self.experiment.starting.backends.model
        export_model(model, backend.source if backend else "", folder)

    def speak(
        self, prompt: Prompt, voice: Waveform | None, voice_text: str, seed: int
    ) -> tuple[Waveform, bool]:
        """The audio, sampled as in the tables, and whether it was cut at the length cap."""
        starting, study = self.experiment.starting, self.graph.study
        config, backends = starting.config, starting.backends
        self._check_voice(prompt, voice)
        if starting.respells(study):
            raise_problems(study.spelling.unknown(study.spelling.standardise(prompt.text)))
            prompt = replace(prompt, text=study.spelling.for_model(prompt.text))
            voice_text = study.spelling.for_model(voice_text)
        device = resolve_device(config.compute.device)
        model = self._model(device)
        unknown = [tag for tag in plain_tags(prompt.text) if not model.knows_tag(tag)]
        if unknown and study.uses_tags:
            raise InputError(f"the model has no token {unknown[0]}")
        codec = backends.load_codec(self._finished(self.run.codec), device)
        if voice:
            prompt = replace(
                prompt, voice=Voice(voice_text, stream_of(codec.encode([voice])[0][0]))
            )
        cast_weights(model, config.model.precision)
        sampler, sampling = SAMPLERS.get(config.model.sampler), study.evaluation.sampling
        (spoken,) = sampler(model, [prompt], replace(sampling, candidates=1), seed, 1)
        return codec.render([spoken.codes], [voice])[0], spoken.truncated

    def _check_voice(self, prompt: Prompt, voice: Waveform | None) -> None:
        starting = self.experiment.starting
        model, codec = starting.config.model, starting.backends.codec
        if model.load:
            if not voice and codec and codec.kind not in RENDER_WITHOUT_A_VOICE:
                raise InputError("this model needs --prompt-audio")
        elif model.takes_voices != bool(voice):
            verb = "needs" if model.takes_voices else "was trained without voice prompts: drop"
            raise InputError(f"this model {verb} --prompt-audio")
        elif not voice and prompt.speaker is None:
            rows = (row for shard in self.graph.shards["train"] for row in shard.rows)
            if speakers := sorted({row.prompt.speaker for row in rows if row.prompt.speaker}):
                raise InputError(f"give --speaker, such as {', '.join(speakers[:8])}")

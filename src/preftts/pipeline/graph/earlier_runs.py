"""Runs that were trained with a node's settings by other code, and so have another id."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any

from preftts.pipeline.stage import Node
from preftts.pipeline.stages import STAGES
from preftts.pipeline.stages.preferences.sets import Sets
from preftts.pipeline.stages.preferences.train import Train
from preftts.pipeline.store.artifacts import Record, contents, recipe_id
from preftts.pipeline.store.lineage import Lineage
from preftts.pipeline.store.migrations import as_stored
from preftts.pipeline.store.sharing import restore

SPEECH_MODEL_STAGES = {
    "sample",
    "reference",
    *(n for n, s in STAGES.items() if s.resources.trains == "lm"),
}


class EarlierRuns:
    def __init__(self, lineage: Lineage) -> None:
        self.lineage, self.store = lineage, lineage.store
        # By a run's id: its sets, which are not derived yet and may be those of an earlier run.
        self.undecided: dict[str, Node] = {}
        self._verdicts: dict[tuple[str, str, bool], bool] = {}
        self.of = cache(self._of)

    def adopted(self, run: Train) -> Train:
        """The run under an earlier one's id, if that was trained on the very same bytes.

        A run's sets follow our source code. This keeps that code out of every id after them.
        """
        if self.lineage.record(run.id):
            return run
        sets = run.sets
        for artifact, record in self._with_settings_of(run):
            (old_sets,) = record["inputs"]["sets"]
            if record["code"] != run.recipe["code"]:
                continue
            if record["inputs"] | {"sets": [sets.id]} != run.recipe["inputs"]:
                continue
            if not (derived := self.store.record(sets.id) or restore(self.store, sets.id)):
                self.undecided[run.id] = sets
            elif contents(derived) == record["input_contents"][old_sets]:
                return replace(run, artifact=artifact)
        return run

    def _of(self, node: Node) -> list[str]:
        """The newest first."""
        return [artifact for artifact, _ in self._with_settings_of(node)]

    def _with_settings_of(self, node: Node) -> Iterator[tuple[str, Record]]:
        for artifact, record in self.lineage.of_stage(node.stage).items():
            if self._has_settings_of(node, artifact, any_pool_size=False):
                yield artifact, record

    def _has_settings_of(self, node: Node, artifact: str, any_pool_size: bool) -> bool:
        if node.id == artifact:
            return True
        if isinstance(node, Train):  # an arm that takes the first so many ignores the others
            any_pool_size = bool(node.sets.params.get("candidates"))
        if (key := (node.id, artifact, any_pool_size)) not in self._verdicts:
            self._verdicts[key] = self._compare(node, artifact, any_pool_size)
        return self._verdicts[key]

    def _compare(self, node: Node, artifact: str, any_pool_size: bool) -> bool:
        if not (record := self.lineage.record(artifact)):
            # Audio may have been pruned. Decoding has no settings, and what it reads is compared.
            return node.stage == "decode" or artifact in _ids_at_earlier_versions(node)
        params, recorded, inputs = dict(node.params), record["params"], record["inputs"]
        if node.stage != record["stage"]:
            return False
        if any_pool_size and node.stage == "sample":
            size = recorded["sampling"]["candidates"]
            params["sampling"] = replace(params["sampling"], candidates=size)
        # Later code may measure more or less, but nothing that loads a model may lack a setting.
        is_strict = record["code"] == node.recipe["code"] or node.stage in SPEECH_MODEL_STAGES
        names = (recorded.keys(), inputs.keys())
        if is_strict and names != (params.keys(), node.inputs.keys()):
            return False
        keys = {*params, *recorded} if isinstance(node, Sets) else params.keys() & recorded.keys()
        return all(_is_same_setting(params.get(key), recorded.get(key)) for key in keys) and all(
            len(nodes) == len(inputs[role])
            and all(
                self._has_settings_of(parent, name, any_pool_size)
                for parent, name in zip(nodes, inputs[role], strict=True)
            )
            for role, nodes in node.inputs.items()
            if role in inputs
        )


def _is_same_setting(value: Any, recorded: Any) -> bool:
    """A field that the record lacks did not exist yet, and matches while it is at its default."""
    if not (is_dataclass(value) and isinstance(recorded, Mapping)):
        return bool(as_stored(value) == recorded)
    return all(
        _is_same_setting(getattr(value, setting.name), recorded[setting.name])
        if setting.name in recorded
        else getattr(value, setting.name)
        == (setting.default_factory() if callable(setting.default_factory) else setting.default)
        for setting in fields(value)
    )


def _ids_at_earlier_versions(node: Node) -> list[str]:
    versions = range(1, node.version or 1)
    return [recipe_id(node.recipe | {"code": f"version {version}"}) for version in versions]

"""A node is the recipe of one artifact, and its id is that recipe's fingerprint."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from typing import Any

from pydantic_core import to_jsonable_python

from preftts.hashing import digest
from preftts.pipeline.catalogue import STAGES
from preftts.settings import IN_ID_WHEN_SET


@dataclass(frozen=True, eq=False)
class Node:
    stage: str
    label: str  # for job names only
    params: Mapping[str, Any]
    inputs: Mapping[str, Sequence[Node]] = field(default_factory=dict)
    # Paths and rows that the job needs. `params` holds their digest, so a folder can move.
    local: Mapping[str, Any] = field(default_factory=dict)
    private: bool = False  # holds the user's own recordings
    artifact: str | None = None  # a finished one that stands for it, made from other input ids

    @cached_property
    def recipe(self) -> dict[str, Any]:
        return {
            "stage": self.stage,
            "code": STAGES[self.stage].code,
            "params": to_jsonable_python({name: _in_id(v) for name, v in self.params.items()}),
            "inputs": {role: [node.id for node in nodes] for role, nodes in self.inputs.items()},
        }

    @cached_property
    def id(self) -> str:
        return self.artifact or recipe_id(self.recipe)

    @property
    def name(self) -> str:
        return f"{self.label}.{self.id.partition('/')[2][:8]}"

    @property
    def parents(self) -> list[Node]:
        return [node for nodes in self.inputs.values() for node in nodes]


def recipe_id(recipe: Mapping[str, Any]) -> str:
    return f"{recipe['stage']}/{digest(recipe)[:16]}"


def _in_id(value: Any) -> Any:
    if not is_dataclass(value):
        return value
    return {
        setting.name: _in_id(getattr(value, setting.name))
        for setting in fields(value)
        if setting.metadata != IN_ID_WHEN_SET or getattr(value, setting.name) != setting.default
    }


def ancestry(roots: Iterable[Node]) -> dict[str, Node]:
    """The roots and all that they come from, by id, parents first. Equal nodes count once."""
    found: dict[str, Node] = {}

    def visit(node: Node) -> None:
        if node.id not in found:
            for parent in node.parents:
                visit(parent)
            found[node.id] = node

    for root in roots:
        visit(root)
    return found


def substituted(roots: Iterable[Node], substitute: Callable[[Node], Node | None]) -> list[Node]:
    """The roots, with each node that `substitute` gives another for replaced all the way up."""
    done: dict[str, Node] = {}

    def visit(node: Node) -> Node:
        if node.id not in done:
            done[node.id] = substitute(node) or with_new_inputs(node)
        return done[node.id]

    def with_new_inputs(node: Node) -> Node:
        if all(visit(parent).id == parent.id for parent in node.parents):
            return node
        inputs = {role: list(map(visit, nodes)) for role, nodes in node.inputs.items()}
        return replace(node, inputs=inputs, artifact=None)

    return list(map(visit, roots))

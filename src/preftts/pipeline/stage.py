"""A stage is a dataclass of its settings and inputs, with its version, its resources and `run`.

An instance is a node of the graph: the recipe of one artifact, whose id is the recipe's digest.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import (
    Any,
    ClassVar,
    Literal,
    Self,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from preftts.pipeline.code_digest import code_digest
from preftts.pipeline.job import Job
from preftts.pipeline.store import migrations
from preftts.pipeline.store.artifacts import RESULTS, Store, recipe_id

# A field that the job needs and the id leaves out, such as a path whose contents it has already.
type Local[Value] = Value


@dataclass(frozen=True)
class Resources:
    jobs_per_gpu: int = 0  # 0: it needs none
    is_long: bool = False  # one job that all shards wait for, which gets several threads
    trains: Literal["lm", "network"] | None = None  # an LM may train on several processes


@dataclass(frozen=True, eq=False, kw_only=True)
class Stage[Holds]:
    """`Holds` names what its artifact holds, so that mypy checks each edge of the graph.

    A field that holds nodes is an input. Any other is a setting, and enters the id unless it is
    None or `Local`.
    """

    stage: ClassVar[str]
    # Raised by hand when an expensive stage's output changes; a test holds that rule. A cheap
    # stage has none, and follows the code that it imports.
    version: ClassVar[int | None]
    resources: ClassVar[Resources]
    _hints: ClassVar[dict[str, Any]]  # by field
    _input_fields: ClassVar[list[str]]
    _setting_fields: ClassVar[list[str]]

    label: Local[str] = ""  # for job names only
    artifact: Local[str | None] = None  # a finished one that stands for it, under another id

    def run(self, job: Job) -> None:
        """Write the artifact's files to `job.out`. Planning loads no torch, so imports go here."""
        raise NotImplementedError

    @classmethod
    def code(cls) -> str:
        return f"version {cls.version}" if cls.version else code_digest(cls.__module__)

    @property
    def is_private(self) -> bool:
        """Whether it holds the user's own recordings."""
        return False

    @cached_property
    def params(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in self._setting_fields}
        return migrations.stated({k: value for k, value in values.items() if value is not None})

    @cached_property
    def inputs(self) -> dict[str, list[Node]]:
        """By role: a field's name, and for a mapping also its key."""
        roles: dict[str, list[Node]] = {}
        for name in self._input_fields:
            if isinstance(value := getattr(self, name), Mapping):
                roles |= {migrations.role(name, key): list(nodes) for key, nodes in value.items()}
            elif value is not None:
                roles[name] = [value] if isinstance(value, Stage) else list(value)
        return roles

    @property
    def parents(self) -> list[Node]:
        return [node for nodes in self.inputs.values() for node in nodes]

    @cached_property
    def recipe(self) -> dict[str, Any]:
        return {
            "stage": self.stage,
            "code": self.code(),
            "params": {name: migrations.as_stored(value) for name, value in self.params.items()},
            "inputs": {role: [node.id for node in nodes] for role, nodes in self.inputs.items()},
        }

    @cached_property
    def id(self) -> str:
        return self.artifact or recipe_id(self.recipe)

    @property
    def job_name(self) -> str:
        return f"{self.label}.{self.id.partition('/')[2][:8]}"

    @property
    def folder(self) -> Path:
        return Store(RESULTS).folder(self.id)

    def __fspath__(self) -> str:
        return str(self.folder)

    def with_inputs(self, change: Callable[[Node], Node]) -> Self:
        names = self._input_fields
        return replace(self, artifact=None, **{n: _mapped(getattr(self, n), change) for n in names})

    def to_json(self) -> dict[str, Any]:
        """What a job's process makes this node from again, with ids in place of its inputs."""
        inputs = self._input_fields
        return {
            name: _mapped(value, lambda n: n.id) if name in inputs else to_jsonable_python(value)
            for name in self._hints
            for value in [getattr(self, name)]
        }

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        inputs = cls._input_fields
        return cls(
            **{
                name: _mapped(values[name], lambda artifact: Finished(artifact=artifact))
                if name in inputs
                else TypeAdapter(hint).validate_python(values[name])
                for name, hint in cls._hints.items()
            }
        )


type Node = Stage[object]

# What artifacts hold. `store.formats` has each one's file.
PromptsNode = Stage[Literal["prompts"]]
AudioNode = Stage[Literal["audio"]]
CodesNode = Stage[Literal["codes"]]
WeightsNode = Stage[Literal["weights"]]
TranscriptsNode = Stage[Literal["transcripts"]]
EmbeddingsNode = Stage[Literal["embeddings"]]
ContoursNode = Stage[Literal["contours"]]
ProfilesNode = Stage[Literal["profiles"]]
FaultsNode = Stage[Literal["faults"]]
ValuesNode = Stage[Literal["ratings"]]
ScoresNode = Stage[Literal["scores"]]
LogprobsNode = Stage[Literal["logprobs"]]
SetsNode = Stage[Literal["sets"]]
ReportNode = Stage[Literal["report"]]


def _holds_nodes(hint: Any) -> bool:
    return get_origin(hint) is Stage or any(map(_holds_nodes, get_args(hint)))


@dataclass_transform(frozen_default=True, eq_default=False, kw_only_default=True)
def stage[Class: Node](
    name: str, version: int | None, resources: Resources | None = None
) -> Callable[[type[Class]], type[Class]]:
    def declare(kind: type[Class]) -> type[Class]:
        kind.stage, kind.version, kind.resources = name, version, resources or Resources()
        hints = get_type_hints(dataclass(frozen=True, eq=False, kw_only=True)(kind))
        kind._hints = hints = {field.name: hints[field.name] for field in fields(kind)}
        kind._input_fields = [field for field, hint in hints.items() if _holds_nodes(hint)]
        kind._setting_fields = [
            field
            for field, hint in hints.items()
            if get_origin(hint) is not Local and not _holds_nodes(hint)
        ]
        return kind

    return declare


@stage("finished", version=1)
class Finished(Stage[Any]):
    """An artifact that is known by its id alone, so nothing that it came from is planned."""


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


def between(starts: Iterable[Node], roots: Iterable[Node]) -> list[Node]:
    """The starts, and then the nodes on the way from them to the roots."""
    reached = {node.id: node for node in starts}
    for name, node in ancestry(roots).items():
        if any(parent.id in reached for parent in node.parents):
            reached[name] = node
    return list(reached.values())


def substituted(
    roots: Iterable[Node], substitute: Callable[[Node], Node | None]
) -> list[Stage[Any]]:
    """The roots, with each node that `substitute` gives another for replaced all the way up."""
    done: dict[str, Node] = {}

    def visit(node: Node) -> Node:
        if node.id not in done:
            done[node.id] = substitute(node) or with_new_inputs(node)
        return done[node.id]

    def with_new_inputs(node: Node) -> Node:
        is_unchanged = all(visit(parent).id == parent.id for parent in node.parents)
        return node if is_unchanged else node.with_inputs(visit)

    return list(map(visit, roots))


def _mapped(value: Any, change: Callable[[Any], object]) -> Any:
    """An input field's value with each node, or each id, changed."""
    if isinstance(value, Mapping):
        return {key: _mapped(nodes, change) for key, nodes in value.items()}
    if isinstance(value, list | tuple):
        return list(map(change, value))
    return value and change(value)

"""All that exists only so that the stores of earlier releases keep their ids and still open."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

from preftts.common.errors import raise_problems
from preftts.common.registry import Pinned
from preftts.pipeline.store.artifacts import Record, recipe_id
from preftts.scoring.faults.names import FAULTS

if TYPE_CHECKING:
    from preftts.pipeline.graph.study_graph import Graph
    from preftts.pipeline.stage import Node
    from preftts.pipeline.store.lineage import Lineage

# Settings that came after artifacts were first stored, with the value that those were made under.
# Recipes leave them out at that value. A new setting belongs here unless its default is None.
UNSTATED = {
    "precision": "float32",
    "epochs": 0,
    "optimiser": "adamw",
    "repetition_window": 0,
    "repetition_share": 0.1,
    "faults": FAULTS,
    "objective": "dpo",
    "takes": "pairs",
    "gamma": 1.0,
    "eta": 1.0,
    "bad_weight": 1.0,
    "clip": 0.2,
    "learns_names": False,
    "sampler": Pinned("batched", "batched"),
}
STORED_NAMES = {"tag_count": "prompts"}  # of settings
# By a stage's former name: its present one, and the settings that the former name implied.
RENAMED: dict[str, tuple[str, dict[str, object]]] = {
    "finetune": ("sft", {"learns_names": True}),
    "assess": ("predict_mos", {}),
    "trial": ("preflight", {}),
}


def stated(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        STORED_NAMES.get(k, k): v
        for k, v in settings.items()
        if k not in UNSTATED or v != UNSTATED[k]
    }


def as_stored(value: Any) -> Any:
    """A setting as recipes spell it."""
    if isinstance(value, Pinned):
        return value.identity
    if isinstance(value, list):
        return list(map(as_stored, value))
    if not is_dataclass(value):
        return to_jsonable_python(value)
    settings = stated({setting.name: getattr(value, setting.name) for setting in fields(value)})
    return {name: as_stored(setting) for name, setting in settings.items()}


def role(field: str, key: str) -> str:
    """The model's own candidates were once the only kind."""
    return field if key == "synthetic" else f"{field}:{key}"


def present_name(stage: str) -> str:
    return RENAMED[stage][0] if stage in RENAMED else stage


def former_names(stage: str) -> list[str]:
    return [former for former, (name, _) in RENAMED.items() if name == stage]


def upgraded(record: Record) -> Record:
    """A record with its stage and settings spelt as they are today."""
    stage, implied = RENAMED.get(record["stage"], (record["stage"], {}))
    params = {k: value for k, value in record["params"].items() if value is not None}
    params |= implied
    if stage == "pitch" and params["tracker"] == "dio":
        params["tracker"] = "autocorrelation"
    if stage == "sets" and set((rule := params["rule"])["metrics"]) <= set(rule["margins"]):
        params["rule"] = rule | {"margins": {m: rule["margins"][m] for m in rule["metrics"]}}
    return record | {"stage": stage, "params": params}


def under_former_id[Kind: Node](node: Kind, lineage: Lineage, unpinned: str = "") -> Kind:
    """The node as the artifact that an earlier release made of its recipe, if there is one.

    `unpinned` is its scorer's name in `params.yaml`, by which 0.1.0 knew a model from the hub.
    """
    recipe, params = node.recipe, node.recipe["params"]
    formers = [recipe | {"params": params | {"scorer": unpinned}}] if unpinned else []
    for former in former_names(node.stage):
        if (implied := RENAMED[former][1]).items() <= params.items():
            own = {name: value for name, value in params.items() if name not in implied}
            formers.append(recipe | {"stage": former, "params": own})
    artifact = next(filter(lineage.record, map(recipe_id, formers)), None)
    return replace(node, artifact=artifact) if artifact else node


def first_shard_of_first_releases(graph: Graph, arm: str) -> int:
    """They counted every earlier round as having had the arm's own `shards`."""
    return graph.round_of(arm).number * graph.shard_count(arm)


def finished_at(record: Record, folder: Path) -> tuple[float, float]:
    """The folder's time decides between records from releases that wrote none."""
    if "finished_at" in record:
        return record["finished_at"], 0
    return 0, folder.stat().st_mtime if folder.exists() else 0


def is_mislinked(record: Record, lineage: Lineage) -> bool:
    """The first releases linked what one checkpoint gave under other `model.options`."""
    if "finished_at" in record or not record["linked_from"]:
        return False
    if not (source := lineage.record(record["linked_from"])):
        return False
    return len({lineage.released_behind(source), lineage.released_behind(record)} - {None}) > 1


def refuse_mislinked(records: Mapping[str, Record], lineage: Lineage) -> None:
    raise_problems(
        [
            f"{lineage.store.folder(artifact)} was made with other model.options: delete it, and "
            "its copy in results/shared if there is one, and run again"
            for artifact, record in records.items()
            if is_mislinked(record, lineage)
        ]
    )


def keep_private_files_out_of_git() -> None:
    """Listening tests, ratings and reports that were left where git would stage them."""
    from preftts.common.git_ignore import keep_out_of_git
    from preftts.evaluation.listening.votes import VOTES_FOLDER, keep_test_out_of_git
    from preftts.evaluation.llm_raters.table import RATINGS_FOLDER
    from preftts.evaluation.report.folders import unlisted_report

    for test in VOTES_FOLDER.glob("*.sqlite"):
        keep_test_out_of_git(test)
    if RATINGS_FOLDER.is_dir():
        keep_out_of_git(RATINGS_FOLDER, [path.name for path in RATINGS_FOLDER.glob("*/")])
    for folder in Path().glob("*/"):
        if report := unlisted_report(folder):
            keep_out_of_git(folder, sorted({name.partition("/")[0] for name in report[1]}))

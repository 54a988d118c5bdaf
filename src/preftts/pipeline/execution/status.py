"""What is built, stale and left for some tables, and why. It takes no lock and plans no job."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from filelock import FileLock, Timeout
from tabulate import tabulate
from tqdm import tqdm

from preftts.pipeline.graph.experiment import Experiment
from preftts.pipeline.stage import Node, ancestry
from preftts.pipeline.stages import STAGES
from preftts.pipeline.stages.reports.table import Table
from preftts.pipeline.store.artifacts import RECORD
from preftts.pipeline.store.migrations import UNSTATED, present_name

COLUMNS = ("Built", "Stale", "Left", "Running")
NAMES_SHOWN, LONGEST_VALUE = 3, 24
NEW_CODE = "the code changed"
UNDECIDED = "the code changed; what costs most is kept if the sets come out the same"
SECTIONS = {"rule": "pairs"}  # as params.yaml calls them
# Settings that are digests, by what they stand for.
DIGESTS = {"rows": "the data", "weights": "the weights", "metric": "the metric's code"}


class Status:
    def __init__(self, experiment: Experiment, tables: Sequence[Table]) -> None:
        self.store, self.lineage = experiment.store, experiment.earlier.lineage
        self.nodes = ancestry(tables)
        self.undecided = experiment.earlier.undecided
        self.in_use = ancestry(experiment.tables.values()).keys()
        self.due: dict[str, Node] = {}  # pruned audio is not, unless a job needs it
        self.former: dict[str, str] = {}  # by a due node's id, the artifact that it replaces
        self._causes_of = cache(self._find_causes)
        for table in tables:
            self._add_due(table)
            stored = self.lineage.of_stage(table.stage).items()
            self._pair(
                table, next((a for a, r in stored if r["params"]["name"] == table.name), None)
            )
        for node in reversed(self.due.values()):  # what no finished table led to
            stored = self.lineage.of_stage(node.stage).items()
            named = (a for a, r in stored if r.get("label") == node.label and a not in self.in_use)
            self._pair(node, None if node.id in self.former else next(named, None))

    def _is_built(self, node: Node) -> bool:
        return any(
            (root / node.id / RECORD).exists() for root in (self.store.root, self.store.mirror)
        )

    def _add_due(self, node: Node) -> None:
        if node.id not in self.due and not self._is_built(node):
            for parent in node.parents:
                self._add_due(parent)
            self.due[node.id] = node

    def _pair(self, node: Node, artifact: str | None) -> None:
        """Inputs in the same place of two recipes are paired in turn."""
        if node.id not in self.due or node.id in self.former or artifact in (None, node.id):
            return
        assert artifact
        if (record := self.lineage.record(artifact)) and record["stage"] == node.stage:
            self.former[node.id] = artifact
            for role, parents in node.inputs.items():
                for parent, former in zip(parents, record["inputs"].get(role, []), strict=False):
                    self._pair(parent, former)

    def _find_causes(self, name: str, former: str) -> tuple[str, ...]:
        """What first sets a node apart from an earlier artifact, perhaps many stages before it."""
        node, record = self.nodes[name], self.lineage.record(former)
        if not record:  # pruned audio, whose codes say the rest
            return ()
        if record["stage"] != node.stage:
            return ("the starting model changed",)
        has_new_code = record["code"] != node.recipe["code"]
        # Other code may have other settings, and only those that both have can be compared.
        causes = list(_changes(record["params"], node.recipe["params"], only_shared=has_new_code))
        for role, parents in node.inputs.items():
            formers = record["inputs"].get(role, [])
            if len(formers) != len(parents) and not has_new_code:
                causes.append("its inputs changed" if not formers else "the data changed")
            for parent, former in zip(parents, formers, strict=False):
                if parent.id != former:
                    causes += self._causes_of(parent.id, former)
        causes += [NEW_CODE] if has_new_code else []
        return tuple(sorted(dict.fromkeys(causes), key=NEW_CODE.__eq__))  # settings first

    def summary(self) -> str:
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for name, node in self.nodes.items():
            if name in self.due:
                counts[node.stage]["Stale" if name in self.former else "Left"] += 1
                counts[node.stage]["Running"] += self._is_running(name)
            elif self._is_built(node):
                counts[node.stage]["Built"] += 1
        sizes, total = self._sizes(), sum(counts.values(), Counter[str]())
        rows = [
            [stage, *(counts[stage][column] or "" for column in COLUMNS), _bytes(sizes[stage])]
            for stage in dict.fromkeys([*STAGES, *sizes])
            if counts[stage].total() or sizes[stage]
        ]
        rows.append(["total", *(total[column] for column in COLUMNS), _bytes(sizes.total())])
        align = ("left", *["right"] * (len(COLUMNS) + 1))
        lines = [tabulate(rows, ["Stage", *COLUMNS, "Disk"], colalign=align)]
        lines += ["", "Why the stale ones run again:", *self._accounts()] if self.former else []
        return "\n".join(lines + ([] if self.due else ["", "Everything is built."]))

    def _accounts(self) -> Iterator[str]:
        by_reason: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for name, node in self.due.items():
            if name in self.former:
                reasons = self._causes_of(name, self.former[name])
                is_undecided = reasons == (NEW_CODE,) and self.undecided
                by_reason[
                    UNDECIDED if is_undecided else "; ".join(reasons) or "its inputs changed"
                ][node.stage].append(node.label)
        for reason, stages in by_reason.items():
            yield f"  {reason}"
            yield from (
                f"    {stage}: {_listed(stages[stage])}" for stage in STAGES if stage in stages
            )

    def _is_running(self, name: str) -> bool:
        if not (work := self.store.work / "building" / name).exists():
            return False
        try:
            with FileLock(f"{work}.lock", blocking=False):
                return False  # what an interrupted job left
        except Timeout:
            return True

    def _sizes(self) -> Counter[str]:
        """Of all that the store holds, used or not. Files that are linked count once."""
        sizes, seen = Counter[str](), set()
        for folder in self.store.root.glob("*/"):
            for stat in (path.stat() for path in folder.rglob("*") if path.is_file()):
                sizes[present_name(folder.name)] += 0 if stat.st_ino in seen else stat.st_size
                seen.add(stat.st_ino)
        return sizes


def _changes(
    before: Mapping[str, Any], now: Mapping[str, Any], only_shared: bool, prefix: str = ""
) -> Iterator[str]:
    for key in dict.fromkeys([*now, *before]):
        if only_shared and not (key in before and key in now):
            continue
        old, new = (side.get(key, UNSTATED.get(key)) for side in (before, now))
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            yield from _changes(old, new, only_shared, f"{prefix}{SECTIONS.get(key, key)}.")
        elif old != new and key in DIGESTS and isinstance(new, str):
            yield f"{DIGESTS[key]} changed"
        elif old != new:
            is_short = max(len(str(old)), len(str(new))) <= LONGEST_VALUE
            yield f"{prefix}{key} changed" + (f" from {old} to {new}" if is_short else "")


def _listed(labels: Iterable[str]) -> str:
    names = list(dict.fromkeys(labels))
    more = len(names) - NAMES_SHOWN
    return ", ".join(names[:NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def _bytes(size: int) -> str:
    return str(tqdm.format_sizeof(size, "B")) if size else ""

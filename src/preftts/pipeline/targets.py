"""The targets that users name: what each needs built, and what it does once that is there."""

from collections.abc import Collection, Mapping
from typing import Any

from preftts.files import write_atomically, write_if_changed
from preftts.pipeline import sharing
from preftts.pipeline.config import NOTE_TARGETS
from preftts.pipeline.experiment import Experiment
from preftts.pipeline.nodes import Node
from preftts.pipeline.plan import make_plan
from preftts.pipeline.table_contents import TableContents


class Targets:
    """Only the requested ones are planned."""

    def __init__(self, overrides: Mapping[str, Any]) -> None:
        self.experiment = experiment = Experiment.here(overrides)
        self.store = experiment.store
        self.names = ["all", *experiment.table_names, *NOTE_TARGETS, "report", "share"]
        self._markers: dict[str, list[str]] = {}

    def markers(self, target: str, requested: Collection[str]) -> list[str]:
        """All that is requested is planned at once, so that a shared job has one name."""
        if target not in self._markers:
            names = [name for name in self.names if name in (target, *requested, *self._markers)]
            roots = {name: self._roots(name, requested) for name in names}
            plan = make_plan(self.experiment, [node for nodes in roots.values() for node in nodes])
            self._markers = {name: plan.markers(nodes) for name, nodes in roots.items()}
        return self._markers[target]

    def _roots(self, target: str, requested: Collection[str]) -> list[Node]:
        if target in NOTE_TARGETS:
            return list(self.experiment.notes(target).values())
        if target == "report":
            return [node for contents in self._reported(requested) for node in contents.needs]
        if target == "share":
            return []
        return [self.experiment.table(name) for name in self._tables(target)]

    def _tables(self, target: str) -> list[str]:
        return self.experiment.table_names if target == "all" else [target]

    def _reported(self, requested: Collection[str] = ()) -> list[TableContents]:
        """The tables that are built or asked for; failing any, all of them."""
        experiment = self.experiment
        names = [
            name
            for name, node in experiment.tables.items()
            if {name, "all"} & set(requested) or experiment.is_built(node)
        ]
        return [TableContents(experiment, name) for name in names or experiment.tables]

    def finish(self, target: str) -> str:
        """Returns what to print."""
        if target in NOTE_TARGETS:
            return self._write_notes(target)
        if target == "report":
            from preftts.pipeline.reporting import write_experiment_report

            return f"Open {write_experiment_report(self._reported(), self.store.results / target)}"
        if target == "share":
            return self._share()
        return "\n".join(map(self._publish, self._tables(target)))

    def _publish(self, name: str) -> str:
        folder = self.experiment.verified(self.experiment.table(name))
        for file in folder.glob(f"{name}.*"):
            write_if_changed(self.store.results / "tables" / file.name, file.read_bytes())
        return (folder / f"{name}.md").read_text("utf-8")

    def _write_notes(self, target: str) -> str:
        parts = []
        for name, node in self.experiment.notes(target).items():
            folder = self.experiment.verified(node)
            text = (folder / "report.md").read_text("utf-8")
            parts.append(f"# {target}: {name}\n\n{text}\nFiles: {folder}\n")
        write_atomically(self.store.results / f"{target}.md", "\n".join(parts).encode())
        return "\n".join(parts)

    def _share(self) -> str:
        experiment = self.experiment
        studies = experiment.config.all_studies
        everything = all(study.data.share_recordings for study in studies if study.data.manifest)
        built = [node for node in experiment.nodes.values() if experiment.is_built(node)]
        allowed = [node.id for node in built if everything or not node.private]
        sharing.share(self.store, allowed)
        private = len(built) - len(allowed)
        left_out = f", without {private} that hold your recordings" if private else ""
        return f"{len(allowed)} artifacts are in {sharing.mirror(self.store)}{left_out}."

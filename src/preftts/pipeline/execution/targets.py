"""The targets that users name: what each needs built, and what it does once that is there."""

from collections.abc import Collection, Mapping
from pathlib import Path
from secrets import token_hex
from statistics import fmean
from typing import Any

from preftts.common.files import write_atomically, write_if_changed
from preftts.pipeline.execution.plan import Spec, make_plan, marker_of, whole_graph
from preftts.pipeline.graph.experiment import NOTE_TARGETS, Experiment, rule_of
from preftts.pipeline.graph.table_contents import TableContents
from preftts.pipeline.outputs.publishing import TABLES, published_files
from preftts.pipeline.stage import Node, ancestry
from preftts.pipeline.stages import STAGES
from preftts.pipeline.store import sharing
from preftts.pipeline.store.artifacts import artifacts_in
from preftts.pipeline.store.formats import REPORT
from preftts.pipeline.store.lineage import Lineage
from preftts.pipeline.store.migrations import keep_private_files_out_of_git
from preftts.training.trackers import check_trackers

TIMED_JOBS = 50


class Targets:
    """Only the requested ones are planned."""

    def __init__(self, overrides: Mapping[str, Any]) -> None:
        self._overrides = overrides
        self.experiment = experiment = Experiment.here(overrides)
        self.store = experiment.store
        check_trackers(experiment.config.compute.log_with)
        self.names = ["all", *experiment.table_names, *NOTE_TARGETS, "report", "share"]
        self._markers: dict[str, list[str]] = {}
        self._notes: dict[str, dict[str, Node]] = {}
        self._awaited: list[Node] = []
        self.deciding_markers: list[str] = []

    def awaits_sets(self, target: str, requested: Collection[str]) -> bool:
        """Whether the jobs of `deciding_markers` must run before the target can be planned.

        They derive the sets of arms that earlier code has trained. Only those sets can say
        whether an arm's checkpoints still stand, or it is to be trained again.
        """
        if self._awaited and all(map(self.experiment.is_built, self._awaited)):
            self.experiment, self._awaited = Experiment.here(self._overrides), []
        if not self._awaited and target not in self._markers:
            roots = self._all_roots(target, requested).values()
            needed = ancestry(node for nodes in roots for node in nodes)
            undecided = self.experiment.earlier.undecided
            self._awaited = [sets for run, sets in undecided.items() if run in needed]
            if self._awaited:
                plan = make_plan(self.experiment, self._awaited)
                self.deciding_markers = plan.markers(self._awaited)
        return bool(self._awaited)

    def markers(self, target: str, requested: Collection[str]) -> list[str]:
        """All that is requested is planned at once, so that a shared job has one name."""
        if target not in self._markers:
            roots = self._all_roots(target, requested)
            plan = make_plan(self.experiment, [node for nodes in roots.values() for node in nodes])
            self._markers = {name: plan.markers(nodes) for name, nodes in roots.items()}
        return self._markers[target]

    def drawing(self, target: str, requested: Collection[str]) -> tuple[list[str], dict[str, Spec]]:
        """The target's markers and every job's spec, as if nothing were built yet."""
        roots = self._all_roots(target, requested)
        plan = whole_graph(self.experiment, [node for nodes in roots.values() for node in nodes])
        return plan.markers(roots[target]), dict(plan.specs())

    def usual_seconds(self) -> dict[str, float]:
        """By rule, the mean time of its newest jobs in the store."""
        found = {}
        for stage in STAGES:
            records = self.experiment.earlier.lineage.of_stage(stage).values()
            if seconds := [record["seconds"] for record in records if not record["linked_from"]]:
                found[rule_of(stage)] = fmean(seconds[:TIMED_JOBS])
        return found

    def if_unpublished(self, table: str) -> list[str]:
        """A file that is newer than the table's own, which makes Snakemake write those anew."""
        if self.experiment.is_built(self.experiment.table(table)) and all(
            place.exists() and place.read_bytes() == source.read_bytes()
            for place, source in published_files(self.experiment, table).items()
        ):
            return []
        write_atomically(stamp := Path(marker_of("publish_table", table)), token_hex().encode())
        return [str(stamp)]

    def _all_roots(self, target: str, requested: Collection[str]) -> dict[str, list[Node]]:
        names = [name for name in self.names if name in (target, *requested, *self._markers)]
        roots = {name: self._with_repairs(name, self._roots(name, requested)) for name in names}
        if names != ["share"]:
            self.experiment.check_languages()
        return roots

    def _roots(self, target: str, requested: Collection[str]) -> list[Node]:
        if target in NOTE_TARGETS:
            tables = [name for name in self.experiment.table_names if {name, "all"} & {*requested}]
            retrained = ancestry(map(self.experiment.table, tables))
            self._notes[target] = self.experiment.notes(target, retrained)
            return list(self._notes[target].values())
        if target == "report":
            return [node for contents in self._reported(requested) for node in contents.needs]
        if target == "share":
            return []
        return [self.experiment.table(name) for name in self._tables(target)]

    def _with_repairs(self, target: str, roots: list[Node]) -> list[Node]:
        """What was deleted as damaged is made again, even if no unfinished work needs it."""
        if not (
            deleted := list(filter(self.store.awaits_repair, artifacts_in(self.store.damaged)))
        ):
            return roots
        nodes = self.experiment.nodes if target == "share" else ancestry(roots)
        return roots + [nodes[artifact] for artifact in deleted if artifact in nodes]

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
            from preftts.pipeline.outputs.reporting import write_experiment_report

            return f"Open {write_experiment_report(self._reported(), self.store.results / target)}"
        if target == "share":
            return self._share()
        return "\n".join(map(self._publish, self._tables(target)))

    def _publish(self, name: str) -> str:
        for place, source in published_files(self.experiment, name).items():
            write_if_changed(place, source.read_bytes())
        return (TABLES / f"{name}.md").read_text("utf-8")

    def _write_notes(self, target: str) -> str:
        parts = []
        for name, node in self._notes[target].items():
            folder = self.experiment.verified(node)
            text = (folder / REPORT).read_text("utf-8")
            parts.append(f"# {target}: {name}\n\n{text}\nFiles: {folder}\n")
        write_atomically(self.store.results / f"{target}.md", "\n".join(parts).encode())
        return "\n".join(parts)

    def _share(self) -> str:
        keep_private_files_out_of_git()  # `git add .` comes next
        experiment = self.experiment
        studies = experiment.config.all_studies
        everything = all(study.data.share_recordings for study in studies if study.has_own_audio)
        recordings = [node for node in experiment.nodes.values() if node.is_private]
        private = [] if everything else list(filter(experiment.is_built, recordings))
        lineage = Lineage(self.store)
        wanted = experiment.reusable() | lineage.behind(lineage.checkpoints())
        count = sharing.share(self.store, wanted - {node.id for node in private})
        left_out = f", without {len(private)} that hold your recordings" if private else ""
        return f"{count} artifacts are in {self.store.mirror}{left_out}."

"""Freeing disk: artifacts that the settings no longer lead to, and candidates' audio."""

import shutil
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

from preftts.pipeline.experiment import Experiment
from preftts.pipeline.sharing import mirror
from preftts.pipeline.store import RECORD, Store

UNUSED, AUDIO = "not used by params.yaml", "audio that has been scored"


@dataclass(frozen=True)
class Surplus:
    store: Store
    reasons: dict[str, str]  # by artifact

    def summary(self) -> str:
        sizes: dict[tuple[str, str], list[int]] = defaultdict(list)
        for artifact, reason in sorted(self.reasons.items()):
            files = (path for path in self.store.folder(artifact).rglob("*") if path.is_file())
            sizes[reason, artifact.partition("/")[0]].append(sum(f.stat().st_size for f in files))
        rows = [[*key, len(found), sum(found) / 1e6] for key, found in sorted(sizes.items())]
        return str(tabulate(rows, ["Why", "Stage", "Artifacts", "MB"], floatfmt=".1f"))

    def delete(self) -> None:
        """Each folder leaves in one step, so an interruption leaves no half of one."""
        self.store.work.mkdir(parents=True, exist_ok=True)
        for artifact, reason in self.reasons.items():
            with tempfile.TemporaryDirectory(dir=self.store.work) as trash:
                self.store.folder(artifact).rename(Path(trash) / "artifact")
            if reason == AUDIO and (shared := mirror(self.store) / artifact).exists():
                shutil.rmtree(shared)  # or planning would link it back


def find_surplus(experiment: Experiment, unused: bool, audio: bool) -> Surplus:
    store, nodes = experiment.store, experiment.nodes
    records = store.folder("").glob(f"*/*/{RECORD}")
    finished = {f"{path.parents[1].name}/{path.parent.name}" for path in records}
    reasons = dict.fromkeys(finished - set(nodes), UNUSED) if unused else {}
    if audio:
        awaited = {p.id for name, n in nodes.items() if name not in finished for p in n.parents}
        decoded = {name for name in finished - awaited if name.startswith("decode/")}
        reasons = dict.fromkeys(decoded.intersection(nodes), AUDIO) | reasons
    return Surplus(store, reasons)

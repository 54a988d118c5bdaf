"""Freeing disk: artifacts that the settings no longer lead to, and candidates' audio."""

import shutil
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

from preftts.pipeline.graph.experiment import Experiment
from preftts.pipeline.store.artifacts import RECORD, Store, artifacts_in, stage_of
from preftts.pipeline.store.lineage import Lineage, is_trained

UNUSED, AUDIO = "not used by params.yaml", "audio that has been scored"
CHECKPOINT = "trained, and not used by params.yaml"


@dataclass(frozen=True)
class Surplus:
    store: Store
    reasons: dict[str, str]  # by artifact
    spared: int  # trained checkpoints that the settings no longer lead to

    def summary(self) -> str:
        sizes: dict[tuple[str, str], list[int]] = defaultdict(list)
        for artifact, reason in sorted(self.reasons.items()):
            files = (path for path in self.store.folder(artifact).rglob("*") if path.is_file())
            sizes[reason, stage_of(artifact)].append(sum(f.stat().st_size for f in files))
        rows = [[*key, len(found), sum(found) / 1e6] for key, found in sorted(sizes.items())]
        return str(tabulate(rows, ["Why", "Stage", "Artifacts", "MB"], floatfmt=".1f"))

    def delete(self) -> None:
        """Each folder leaves in one step, so an interruption leaves no half of one."""
        self.store.work.mkdir(parents=True, exist_ok=True)
        for artifact, reason in self.reasons.items():
            with tempfile.TemporaryDirectory(dir=self.store.work) as trash:
                self.store.folder(artifact).rename(Path(trash) / "artifact")
            if reason != UNUSED and (shared := self.store.mirror / artifact).exists():
                shutil.rmtree(shared)  # or planning or `share` would link it back


def find_surplus(experiment: Experiment, unused: bool, audio: bool, checkpoints: bool) -> Surplus:
    """Without `checkpoints`, every trained one stays, with all that its export needs."""
    store, nodes, lineage = experiment.store, experiment.nodes, Lineage(experiment.store)
    finished = {name for name in artifacts_in(store.root) if (store.root / name / RECORD).exists()}
    used = experiment.reusable()
    used |= lineage.behind(filter(is_trained, used))
    left_behind = set(filter(is_trained, finished - used))
    reasons = dict.fromkeys(left_behind, CHECKPOINT) if checkpoints else {}
    if unused:
        kept = used if checkpoints else used | lineage.behind(left_behind)
        reasons = dict.fromkeys(finished - kept, UNUSED) | reasons
    if audio:
        awaited = {p.id for name, n in nodes.items() if name not in finished for p in n.parents}
        decoded = {name for name in finished - awaited if name.startswith("decode/")}
        reasons = dict.fromkeys(decoded & used, AUDIO) | reasons
    return Surplus(store, reasons, len(left_behind - set(reasons)))

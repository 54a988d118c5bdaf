"""What the records of finished artifacts say about where each came from."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from preftts.common.errors import InputError
from preftts.common.hashing import digest
from preftts.pipeline.stages import STAGES
from preftts.pipeline.store import migrations
from preftts.pipeline.store.artifacts import Record, Store, artifacts_in, read_record, stage_of


def is_trained(artifact: str) -> bool:
    """Whether it holds weights that the workflow trained."""
    stage = STAGES.get(migrations.present_name(stage_of(artifact)))
    return stage is not None and bool(stage.resources.trains)


def inputs_of(record: Record) -> list[str]:
    return [name for names in record["inputs"].values() for name in names]


class Lineage:
    """It reads the store and the mirror as they are when first asked."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.record = cache(self._record)
        self.of_stage = cache(self._of_stage)

    def _record(self, artifact: str) -> Record | None:
        """Also of one that has only been pulled, or was deleted as damaged."""
        for root in (self.store.root, self.store.mirror, self.store.damaged):
            with suppress(InputError):  # whatever needs its files will say so
                if record := read_record(root / artifact):
                    return migrations.upgraded(record)
        return None

    def _of_stage(self, stage: str) -> dict[str, Record]:
        """The newest first."""
        roots = (self.store.root, self.store.mirror, self.store.damaged)
        stages = [stage, *migrations.former_names(stage)]
        names = sorted({name for root in roots for s in stages for name in artifacts_in(root, s)})
        records = {name: record for name in names if (record := self.record(name))}
        ages = {n: migrations.finished_at(r, self.store.folder(n)) for n, r in records.items()}
        return dict(sorted(records.items(), key=lambda found: ages[found[0]], reverse=True))

    def with_ancestors(self, artifacts: Iterable[str]) -> set[str]:
        found, pending = set(), list(artifacts)
        while pending:
            if (artifact := pending.pop()) not in found:
                found.add(artifact)
                pending += inputs_of(record) if (record := self.record(artifact)) else []
        return found

    def behind(self, checkpoints: Iterable[str]) -> set[str]:
        """Checkpoints, and all that loads them or shows their settings. No audio does either."""
        found = self.with_ancestors(checkpoints)
        return {name for name in found if stage_of(name) not in ("corpus", "ingest", "decode")}

    def checkpoints(self) -> list[str]:
        return [name for stage in STAGES if is_trained(stage) for name in self.of_stage(stage)]

    def released_behind(self, recipe: Record) -> str | None:
        """The released model that a recipe's model is or was trained from."""
        for model in recipe["inputs"].get("model", []):
            if stage_of(model) == "released":
                return str(model)
            if record := self.record(model):
                return self.released_behind(record)
        return None

    def content_key(self, recipe: Record, input_contents: dict[str, str]) -> str:
        """Two artifacts with one key have the same bytes."""
        inputs = {
            role: [input_contents[name] for name in names]
            for role, names in recipe["inputs"].items()
        }
        # A checkpoint is loaded with the released model's options and weights, and holds neither.
        released = self.released_behind(recipe)
        return digest([recipe["stage"], recipe["code"], recipe["params"], inputs, released])

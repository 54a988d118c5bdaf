"""A model as the folder that its own inference code loads."""

import os
import tempfile
from pathlib import Path

from preftts.common.errors import InputError
from preftts.models.protocols import SpeechLM


def export_model(model: SpeechLM, source: str, folder: Path) -> None:
    """The folder appears whole or not at all. `source` is the released model."""
    if os.path.lexists(folder):
        raise InputError(f"{folder} exists already")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        model.export(Path(scratch) / "model", source)
        (Path(scratch) / "model").rename(folder)

"""Imported once by the process that jobs are forked from. Nothing here may compute or use a GPU."""

import atexit
import gc
from importlib import import_module

# What stages import only when they run, and most jobs would otherwise load anew.
for module in (
    "evaluation.preflight",
    "evaluation.tables.drift",
    "evaluation.tables.files",
    "evaluation.tables.plots",
    "from_scratch.codec_training",
    "from_scratch.llama",
    "from_scratch.recogniser_training",
    "models.codecs.mimi",
    "pipeline.execution.launch",
    "scoring.faults.inspection",
    "training.preference",
    "training.supervised",
):
    import_module(f"preftts.{module}")
gc.freeze()  # or the first collection in each child would copy every page
atexit.register(gc.unfreeze)  # or extensions report what was frozen as leaked

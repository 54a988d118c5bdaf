"""Imported once by the process that jobs are forked from. Nothing here may compute or use a GPU."""

import atexit
import gc
from importlib import import_module

from preftts.pipeline.catalogue import STAGES

for module in {stage.module for stage in STAGES.values()}:
    import_module(module)
import_module("preftts.pipeline.launch")
gc.freeze()  # or the first collection in each child would copy every page
atexit.register(gc.unfreeze)  # or extensions report what was frozen as leaked

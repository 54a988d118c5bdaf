"""Artifacts that a command needs, built through the workflow if they are missing."""

import subprocess
import sys
from collections.abc import Sequence

from preftts.common.errors import InputError
from preftts.pipeline.execution.plan import make_plan
from preftts.pipeline.graph.experiment import Experiment
from preftts.pipeline.stage import Node
from preftts.pipeline.templates import RULES


def ensure_built(experiment: Experiment, nodes: Sequence[Node], why: str) -> None:
    if markers := make_plan(experiment, nodes, gated=False).markers(nodes):
        print(why, file=sys.stderr)
        command = [sys.executable, "-m", "snakemake", "--snakefile", str(RULES), "--cores", "all"]
        if subprocess.run([*command, "--", *markers], check=False).returncode:
            raise InputError("the workflow stopped, for the reason above")

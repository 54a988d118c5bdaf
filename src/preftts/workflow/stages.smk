"""One rule per stage. Planning writes a spec for each unfinished artifact, and no other has a job."""

import os
import sys
from functools import lru_cache

from snakemake.exceptions import WorkflowError
from snakemake.logging import logger

from preftts.common.errors import InputError, explanation
from preftts.pipeline.execution.gpus import GpuPool, visible_gpus, whole_gpus
from preftts.pipeline.execution.launch import launch
from preftts.pipeline.execution.plan import marker_of, read_spec
from preftts.pipeline.execution.progress import Progress
from preftts.pipeline.graph.experiment import rule_of
from preftts.pipeline.stages import STAGES

MAX_THREADS = 8
DRAWINGS = {"--dag", "--rulegraph", "--filegraph", "--d3dag"}

os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # planning may ask for a revision
is_drawing = any(argument.partition("=")[0] in DRAWINGS for argument in sys.argv)
drawn_specs = {}  # by marker; a drawing has one for finished artifacts too

# On a cluster, its own scheduler gives each job its GPUs.
gpu_pool = GpuPool(visible_gpus() if workflow.is_main_process else [])
if gpu_pool.percent:
    workflow.register_resource("gpu_percent", gpu_pool.percent)

output_settings = workflow.output_settings
progress = Progress(
    lambda: (job.rule.name for job in workflow.dag.needrun_jobs()),
    is_shown={"all", "progress"}.isdisjoint(map(str, output_settings.quiet or ())),
    is_terse=not (output_settings.dryrun or output_settings.debug_dag),
)
if workflow.is_main_process and not output_settings.verbose:
    for handler in logger.handlers:
        if handler.name == "DefaultStreamHandler":
            handler.filters.insert(0, progress)


resource_scopes:
    gpu_percent="local",


def explained(action, *arguments, log=None):
    """Show an error that the user can mend without a traceback."""
    try:
        return action(*arguments)
    except (InputError, OSError) as error:
        progress.fail(explanation(error), log)
        raise WorkflowError("see the error above") from None


def half_the_cores():
    return min(MAX_THREADS, max(1, (workflow.resource_settings.cores or 1) // 2))


def threads_for(spec):
    shared = half_the_cores() if STAGES[spec["recipe"]["stage"]].resources.is_long else 1
    return max(shared, spec["demand"]["processes"])


@lru_cache(maxsize=1)  # Snakemake asks for a job's parts in a row
def recent_spec(marker):
    return drawn_specs.get(marker) or read_spec(marker)


def spec_of(stage, pick):
    return lambda wildcards: pick(recent_spec(marker_of(stage, wildcards.job)))


for stage_name in STAGES:

    rule:
        name:
            rule_of(stage_name)
        input:
            spec_of(stage_name, lambda spec: spec["needs"]),
        output:
            marker_of(stage_name, "{job}"),
        log:
            f"results/logs/{stage_name}/{{job}}.log",
        message:
            "{rule} {wildcards.job}"
        threads: spec_of(stage_name, threads_for)
        priority: spec_of(stage_name, lambda spec: spec["priority"])
        resources:
            gpu=spec_of(stage_name, lambda spec: whole_gpus(spec["demand"]["gpu_percent"])),
            gpu_percent=spec_of(stage_name, lambda spec: gpu_pool.limit(spec["demand"]["gpu_percent"])),
        run:
            explained(launch, output[0], log[0], threads, gpu_pool, log=log[0])

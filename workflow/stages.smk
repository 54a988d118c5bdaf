"""One rule per stage. Planning writes a spec for each unfinished artifact, and no other has a job."""

from functools import lru_cache

from snakemake.exceptions import WorkflowError

from preftts.errors import InputError, explanation
from preftts.pipeline.catalogue import STAGES
from preftts.pipeline.gpus import GpuPool, visible_gpus, whole_gpus
from preftts.pipeline.launch import launch
from preftts.pipeline.plan import marker_of, read_spec

MAX_THREADS = 8

# On a cluster, its own scheduler gives each job its GPUs.
gpu_pool = GpuPool(visible_gpus() if workflow.is_main_process else [])
if gpu_pool.percent:
    workflow.register_resource("gpu_percent", gpu_pool.percent)


resource_scopes:
    gpu_percent="local",


def explained(action, *arguments):
    """Show an error that the user can mend without a traceback."""
    try:
        return action(*arguments)
    except (InputError, OSError) as error:
        raise WorkflowError(explanation(error)) from None


def half_the_cores():
    return min(MAX_THREADS, max(1, (workflow.resource_settings.cores or 1) // 2))


def threads_for(spec):
    shared = half_the_cores() if STAGES[spec["recipe"]["stage"]].from_scratch else 1
    return max(shared, spec["demand"]["processes"])


recent_spec = lru_cache(maxsize=1)(read_spec)  # Snakemake asks for a job's parts in a row


def spec_of(stage, pick):
    return lambda wildcards: pick(recent_spec(marker_of(stage, wildcards.job)))


for stage_name in STAGES:

    rule:
        name:
            stage_name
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
            explained(launch, output[0], log[0], threads, gpu_pool)

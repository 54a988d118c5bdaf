"""One rule per stage. Planning writes a spec for each unfinished artifact, and no other has a job."""

from snakemake.exceptions import WorkflowError

from preftts.errors import InputError
from preftts.pipeline.catalogue import STAGES
from preftts.pipeline.launch import launch
from preftts.pipeline.plan import marker_of, read_spec

MAX_THREADS = 8


def explained(action, *arguments):
    """Show an error that the user can mend without a traceback."""
    try:
        return action(*arguments)
    except InputError as error:
        raise WorkflowError(str(error)) from None


def half_the_cores():
    return min(MAX_THREADS, max(1, (workflow.resource_settings.cores or 1) // 2))


for stage_name, stage in STAGES.items():

    rule:
        name:
            stage_name
        input:
            lambda wildcards, name=stage_name: read_spec(marker_of(name, wildcards.job))["needs"],
        output:
            marker_of(stage_name, "{job}"),
        log:
            f"results/logs/{stage_name}/{{job}}.log",
        message:
            "{rule} {wildcards.job}"
        threads: half_the_cores() if stage.from_scratch else 1
        priority: lambda wildcards, name=stage_name: read_spec(marker_of(name, wildcards.job))["priority"]
        run:
            explained(launch, output[0], log[0], threads)

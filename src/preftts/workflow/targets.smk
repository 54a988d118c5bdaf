"""The targets that users name. Jobs on a cluster read their specs and skip the planning."""

from pathlib import Path
from secrets import token_hex

from preftts.common.hashing import digest
from preftts.pipeline.execution.plan import marker_of
from preftts.pipeline.execution.run_lock import lock_folder
from preftts.pipeline.execution.targets import Targets
from preftts.pipeline.outputs.publishing import TABLES


def markers(target):
    # A table's file is asked for in the table's name.
    requested = [Path(name).name.partition(".")[0] for name in workflow.dag_settings.targets]
    if is_drawing:
        needed, specs = explained(targets.drawing, target, requested)
        drawn_specs.update(specs)
        return needed
    if explained(targets.awaits_sets, target, requested):
        checkpoints.compare_sets.get(sets=digest([run_name, targets.deciding_markers])[:16])
    return explained(targets.markers, target, requested)


if workflow.is_main_process:
    targets = explained(Targets, config)
    held_locks = []
    run_name = token_hex()  # so that no earlier run's marker passes for this one's

    # Snakemake calls `markers` again after this rule, and the rest is planned then.
    checkpoint compare_sets:
        localrule: True
        input:
            lambda wildcards: targets.deciding_markers,
        output:
            touch(marker_of("compare_sets", "{sets}")),
        message:
            "comparing the sets with those that the arms were trained on"

    for target in targets.names:

        rule:
            name:
                target
            localrule: True
            input:
                lambda wildcards, target=target: markers(target),
            message:
                "finishing {rule}"
            run:
                progress.say(explained(targets.finish, rule))

    rule publish_table:
        localrule: True
        input:
            lambda wildcards: markers(wildcards.table) + explained(targets.if_unpublished, wildcards.table),
        output:
            update(f"{TABLES}/{{table}}.{{suffix}}"),
        wildcard_constraints:
            table="|".join(targets.experiment.table_names) or "(?!)",
            suffix=r"json|csv|md|tex|png|(tags|contrasts)\.csv",
        run:
            progress.say(explained(targets.finish, wildcards.table))


onstart:
    held_locks.append(explained(lock_folder, targets.store))
    progress.usual_seconds = targets.usual_seconds()
    # With a rate limit, Snakemake's scheduler gains an endless timer for each finished job and
    # soon eats a fifth of a core. Its default of 100 jobs a second limits nothing here.
    limiter = workflow.scheduler.job_rate_limiter
    if limiter and limiter.max_jobs / limiter.timespan >= 100:
        workflow.scheduler.job_rate_limiter = None

"""The targets that users name. Jobs on a cluster read their specs and skip the planning."""

from preftts.pipeline.run_lock import lock_folder
from preftts.pipeline.targets import Targets


def markers_for(target):
    return lambda wildcards: explained(targets.markers, target, workflow.dag_settings.targets)


if workflow.is_main_process:
    targets = explained(Targets, config)
    held_locks = []

    for target in targets.names:

        rule:
            name:
                target
            default_target: target == "all"
            localrule: True
            input:
                markers_for(target),
            message:
                "finishing {rule}"
            run:
                print(explained(targets.finish, rule))


onstart:
    held_locks.append(explained(lock_folder, targets.store))
    # With a rate limit, Snakemake's scheduler gains an endless timer for each finished job and
    # soon eats a fifth of a core. Its default of 100 jobs a second limits nothing here.
    limiter = workflow.scheduler.job_rate_limiter
    if limiter and limiter.max_jobs / limiter.timespan >= 100:
        workflow.scheduler.job_rate_limiter = None

"""The targets that users name. Jobs on a cluster read their specs and skip the planning."""

from secrets import token_hex

from preftts.hashing import digest
from preftts.pipeline.plan import marker_of
from preftts.pipeline.run_lock import lock_folder
from preftts.pipeline.targets import Targets


def markers_for(target):
    def markers(wildcards):
        requested = workflow.dag_settings.targets
        if explained(targets.awaits_sets, target, requested):
            checkpoints.compare_sets.get(sets=digest([run_name, targets.deciding_markers])[:16])
        return explained(targets.markers, target, requested)

    return markers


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

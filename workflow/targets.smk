"""The targets that users name. Jobs on a cluster read their specs and skip the planning."""

from preftts.pipeline.plan import make_plan

if workflow.is_main_process:
    plan = explained(make_plan, config)

    for target, names in {"all": list(plan.tables), **{n: [n] for n in plan.tables}}.items():

        rule:
            name:
                target
            default_target: target == "all"
            localrule: True
            input:
                plan.markers(plan.tables[name] for name in names),
            params:
                names=names,
            message:
                "publishing {params.names}"
            run:
                for name in params.names:
                    print(explained(plan.publish, name))

    for target, reports in plan.reports.items():

        rule:
            name:
                target
            localrule: True
            input:
                plan.markers(reports.values()),
            params:
                target=target,
            run:
                print(explained(plan.report, params.target))

    rule share:
        localrule: True
        run:
            print(explained(plan.share))


onstart:
    # With a rate limit, Snakemake's scheduler gains an endless timer for each finished job and
    # soon eats a fifth of a core. Its default of 100 jobs a second limits nothing here.
    limiter = workflow.scheduler.job_rate_limiter
    if limiter and limiter.max_jobs / limiter.timespan >= 100:
        workflow.scheduler.job_rate_limiter = None

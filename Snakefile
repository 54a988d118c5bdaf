# Targets: each table in params.yaml, `all`, `report` and `share`. See docs/workflow.md.
from snakemake.utils import min_version

min_version("9.0")


include: "workflow/stages.smk"
include: "workflow/targets.smk"

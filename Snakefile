"""The targets are the tables in params.yaml, `all`, `report` and `share`."""

from preftts.pipeline.templates import RULES


include: RULES


workflow.default_target = "all"  # an included file cannot set it

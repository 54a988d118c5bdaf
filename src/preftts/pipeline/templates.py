"""The Snakemake rules. Every experiment's Snakefile imports them from here, so this cannot move."""

from pathlib import Path

RULES = Path(__file__).parents[1] / "workflow" / "Snakefile"

"""The whole loop from Python, without Snakemake or an experiment's folder."""

# Snakemake reads this by itself.
force-use-threads: true  # jobs are forked from one warm process, not from a new Snakemake each
scheduler: greedy
# Artifacts carry their own locks and provenance, so a killed run needs no `--unlock`.
nolock: true
ignore-incomplete: true
drop-metadata: true
quiet: [reason, host]

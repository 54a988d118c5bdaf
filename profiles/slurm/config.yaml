# snakemake --profile profiles/slurm. Memory and minutes are estimates for a model of 0.5B weights.
executor: slurm
jobs: 100
latency-wait: 60  # for a shared file system to show a finished job
default-resources:
  mem_mb: 8000
  runtime: 120
set-resources:
  codec: &long {mem_mb: 16000, runtime: 1440}
  recogniser: *long
  pretrain: *long
  sft: *long
  train: *long
  train_online: *long
set-threads:
  codec: 8
  recogniser: 8
  pretrain: 8
  sft: 8

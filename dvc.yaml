stages:
  tables:
    cmd: snakemake --cores all all
    always_changed: true  # Snakemake knows what is left to do
    params:
      - params.yaml:
    metrics:
      - results/tables/table1.json: {persist: true, cache: false}
      - results/tables/table2.json: {persist: true, cache: false}

# Not outputs of the stage, which would then fail in an experiment without them.
metrics:
  - results/tables/sensitivity.json
  - results/tables/rounds.json
  - results/tables/objectives.json
  - results/tables/nv_table1.json
  - results/tables/nv_table2.json
  - results/tables/nv_table3.json
  - results/tables/nv_table4.json
  - results/tables/nv_table5.json
plots:
  - results/curves: {x: step, y: loss}

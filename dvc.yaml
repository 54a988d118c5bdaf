stages:
  tables:
    cmd: snakemake --cores all all
    always_changed: true  # Snakemake knows what is left to do
    params:
      - params.yaml:
    metrics:
      - results/tables/table1.json: {persist: true, cache: false}
      - results/tables/table2.json: {persist: true, cache: false}

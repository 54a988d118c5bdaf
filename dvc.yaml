stages:
  tables:
    cmd: snakemake --cores all all
    always_changed: true  # Snakemake knows what is left to do
    params:
      - params.yaml:
    metrics:
      - results/tables/table1.json: {persist: true, cache: false}
      - results/tables/table2.json: {persist: true, cache: false}
      - results/tables/nv_table1.json: {persist: true, cache: false}
      - results/tables/nv_table2.json: {persist: true, cache: false}
      - results/tables/nv_table3.json: {persist: true, cache: false}
      - results/tables/nv_table4.json: {persist: true, cache: false}
      - results/tables/nv_table5.json: {persist: true, cache: false}

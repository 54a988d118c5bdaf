"""Statistics, tables, the report, listening tests and model raters."""

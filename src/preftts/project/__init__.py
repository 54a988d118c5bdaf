"""`preftts init` and its templates."""

"""A folder of static pages that opens offline."""

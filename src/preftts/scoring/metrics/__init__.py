"""Metrics: each is a table column, a preference axis, and a field of `preftts score`."""

from preftts.scoring.metrics import built_in  # ours take their names before any user's

__all__ = ["built_in"]

"""Released codecs."""

"""Batched decoding of speech tokens."""

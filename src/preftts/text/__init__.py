"""Normalisation and error rates."""

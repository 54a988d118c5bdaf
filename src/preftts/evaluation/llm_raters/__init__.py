"""Ratings of audio by a language model."""

"""Finished artifacts on disk."""

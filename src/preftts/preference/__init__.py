"""Strategies that turn scores into preference sets."""

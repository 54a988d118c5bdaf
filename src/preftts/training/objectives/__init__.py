"""Objectives: each gives a loss from log-probabilities alone."""

"""Objectives: each gives a loss for every pair, from log-probabilities alone."""

"""Losses, log-probabilities and the training loop."""

"""Pitch trackers and F0 RMSE."""

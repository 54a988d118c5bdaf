"""Faults of the audio and guard metrics, from a cheap profile of each clip."""

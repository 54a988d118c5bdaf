"""Measurements on waveforms."""

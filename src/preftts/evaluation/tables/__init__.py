"""Estimates with their intervals, and the formats that they are written in."""

"""Blind A/B/Tie tests in the browser."""

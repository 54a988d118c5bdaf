"""Ratings of non-verbal speech by a language model that hears audio."""

"""Predictors of mean opinion scores."""

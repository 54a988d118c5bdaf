"""Configuration, the artifact graph and its store."""

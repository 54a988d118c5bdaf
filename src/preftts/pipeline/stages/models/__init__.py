"""The weights that arms start from, and are measured with."""

"""Errors, files, hashing, devices and registries."""

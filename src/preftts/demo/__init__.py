"""The generated corpus."""

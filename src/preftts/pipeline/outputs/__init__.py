"""What users take out of the store."""

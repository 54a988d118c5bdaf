"""The fields and steps that several stages share."""

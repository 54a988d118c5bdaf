"""From audio to scores."""

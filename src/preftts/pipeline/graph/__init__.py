"""From the settings to the nodes that each target needs."""

"""Records, manifests and audio."""

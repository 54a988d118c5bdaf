"""Training from scratch of the codec and the reward recogniser."""

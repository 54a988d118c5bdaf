"""Released speech language models, and the forward pass that all of them share."""

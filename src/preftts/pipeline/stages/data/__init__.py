"""From a manifest to the prompts that a model is given."""

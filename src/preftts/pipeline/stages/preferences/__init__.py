"""From scores to a trained arm."""

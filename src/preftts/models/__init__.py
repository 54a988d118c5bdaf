"""Speech language models and codecs."""

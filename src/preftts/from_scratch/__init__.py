"""The generated corpus, and the small codec, recogniser and language model that the demo trains."""

"""One reader for each manifest format. All give rows with our field names."""

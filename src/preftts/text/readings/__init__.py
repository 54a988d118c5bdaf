"""The ways in which numbers, symbols and abbreviations are read aloud."""

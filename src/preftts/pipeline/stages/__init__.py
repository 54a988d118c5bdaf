"""One function per stage: read inputs, call the domain code, write outputs."""

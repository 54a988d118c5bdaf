"""Between prompts, codes and audio."""

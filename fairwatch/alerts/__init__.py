"""Finding alerts in the counts, and their life from there on. Nothing here does I/O."""

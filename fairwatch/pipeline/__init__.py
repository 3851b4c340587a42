"""One module for each step: it reads the store, calls a room below, and writes the store."""

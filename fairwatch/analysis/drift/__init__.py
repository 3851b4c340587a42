"""Drift: a shift from the reference span that is both large enough to matter and beyond chance."""

"""Which limits apply, and whether they are kept. No I/O."""

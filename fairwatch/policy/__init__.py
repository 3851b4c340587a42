"""How one configuration differs from another, and whether that rewrites the past. No I/O."""

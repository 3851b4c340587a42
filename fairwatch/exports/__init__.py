"""Every table of `fairwatch export`."""

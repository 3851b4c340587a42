"""Drafting a configuration from a file."""

"""Pulling rows from a database."""

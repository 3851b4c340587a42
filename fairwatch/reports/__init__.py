"""Measurements to pages, messages and tables. Pages and messages show aggregates only."""

"""Scoring, fitting and explaining models. Scoring needs NumPy only."""

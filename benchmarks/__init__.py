"""Measurements of speed and of statistical performance. All data here is simulated."""

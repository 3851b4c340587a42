"""Rows to counts, and every metric, interval, breach and estimate from counts."""

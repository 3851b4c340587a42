"""Cells as they were saved to ids, dates, numbers and categories, and to rejects."""

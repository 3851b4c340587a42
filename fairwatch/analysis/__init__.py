"""Counts and rows to measurements. Nothing here reads or writes anything."""

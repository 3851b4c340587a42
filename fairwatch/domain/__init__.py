"""The types that several rooms share, and the table of metrics."""

"""Each file format to chunks of cells as they were saved."""

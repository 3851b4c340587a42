"""One module for each page. Its `values` are what the template of the same name shows."""

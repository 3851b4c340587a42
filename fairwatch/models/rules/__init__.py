"""Finding the best thresholds that keep the limits, for the kind `within-limits`."""

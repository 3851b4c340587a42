"""A nightly fairness monitor for systems that score people."""

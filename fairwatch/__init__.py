"""A nightly fairness monitor for systems that score people."""

__version__ = "0.1.0"

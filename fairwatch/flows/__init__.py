"""The pipeline as Prefect flows. Call one by itself, or as a subflow of your own."""

from fairwatch.flows.definitions import RunFailed, audit, nightly, training

__all__ = ["RunFailed", "audit", "nightly", "training"]

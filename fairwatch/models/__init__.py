"""Scoring, fitting and explaining models. Scoring needs NumPy only, and nothing here does I/O."""

from fairwatch.models.column import read_decisions
from fairwatch.models.description import Description, describe
from fairwatch.models.explanation import Change, Explanation
from fairwatch.models.panel import TIERS, Flip, Panel, apply
from fairwatch.models.scorer import Table, Term
from fairwatch.models.training import fit, is_stale, training_order
from fairwatch.models.victories import empty_victories

__all__ = [
    "TIERS",
    "Change",
    "Description",
    "Explanation",
    "Flip",
    "Panel",
    "Table",
    "Term",
    "apply",
    "describe",
    "empty_victories",
    "fit",
    "is_stale",
    "read_decisions",
    "training_order",
]

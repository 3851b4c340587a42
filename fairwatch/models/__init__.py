"""Scoring, fitting and explaining models. Scoring needs NumPy only, and nothing here does I/O."""

from fairwatch.models.column import read_decisions
from fairwatch.models.explanation import Change, Explanation
from fairwatch.models.panel import TIERS, Flip, Panel, apply
from fairwatch.models.scorer import Table, Term

__all__ = [
    "TIERS",
    "Change",
    "Explanation",
    "Flip",
    "Panel",
    "Table",
    "Term",
    "apply",
    "read_decisions",
]

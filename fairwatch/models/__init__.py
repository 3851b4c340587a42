"""Scoring, fitting and explaining models. Scoring needs NumPy only, and nothing here does I/O."""

from fairwatch.models.column import read_decisions
from fairwatch.models.description import Description, describe
from fairwatch.models.explanation import Alternative, Explanation
from fairwatch.models.model_set import TIERS, Flip, ModelSet, apply
from fairwatch.models.scorer import ParameterTable, Term
from fairwatch.models.training import fit, is_stale, training_order
from fairwatch.models.victories import empty_victories

__all__ = [
    "TIERS",
    "Alternative",
    "Description",
    "Explanation",
    "Flip",
    "ModelSet",
    "ParameterTable",
    "Term",
    "apply",
    "describe",
    "empty_victories",
    "fit",
    "is_stale",
    "read_decisions",
    "training_order",
]

"""The twelve cells that every count is made of: a decision crossed with an outcome.

Arrays of counts keep the cells on their last axis, at `decision * 4 + outcome`.
"""

from collections.abc import Iterable

UNSELECTED, SELECTED, UNSCORED = range(3)
UNCOVERED = 3
"""Not counted at all: the model does not apply yet, as within its own training span."""
NEGATIVE, POSITIVE, UNKNOWN, WAITING = range(4)

DECISIONS = ("unselected", "selected", "unscored")
OUTCOMES = ("negative", "positive", "unknown", "waiting")
NAMES = tuple(f"{decision}_{outcome}" for decision in DECISIONS for outcome in OUTCOMES)

Cells = tuple[int, ...]


def where(decisions: Iterable[int] = range(3), outcomes: Iterable[int] = range(4)) -> Cells:
    outcomes = tuple(outcomes)
    return tuple(decision * 4 + outcome for decision in decisions for outcome in outcomes)


ALL = where()
SCORED = where([UNSELECTED, SELECTED])
CHOSEN = where([SELECTED])
NOT_SCORED = where([UNSCORED])
DUE = where(outcomes=[NEGATIVE, POSITIVE, UNKNOWN])
KNOWN = where(outcomes=[NEGATIVE, POSITIVE])
MISSING = where([UNSELECTED, SELECTED], [UNKNOWN])
TP = where([SELECTED], [POSITIVE])
FP = where([SELECTED], [NEGATIVE])
FN = where([UNSELECTED], [POSITIVE])
TN = where([UNSELECTED], [NEGATIVE])

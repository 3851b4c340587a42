"""The twelve cells that every count is made of: a decision crossed with an outcome.

Arrays of counts keep the cells on their last axis. Only this module knows in which order.
"""

from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

UNSELECTED, SELECTED, UNSCORED = range(3)
UNCOVERED = 3
"""Not counted at all: the model does not apply yet, as within its own training span."""
NEGATIVE, POSITIVE, UNKNOWN, WAITING = range(4)

DECISIONS = ("unselected", "selected", "unscored")
OUTCOMES = ("negative", "positive", "unknown", "waiting")
NAMES = tuple(f"{decision}_{outcome}" for decision in DECISIONS for outcome in OUTCOMES)

SLOTS = 16
"""The values that `cell_of` can take. Those past the cells are of uncovered people."""

Cells = tuple[int, ...]


def cell_of(decision: Any, outcome: Any) -> Any:
    """For one person, or for arrays of them."""
    return decision * len(OUTCOMES) + outcome


def decisions_in(which: Cells) -> set[int]:
    return {cell // len(OUTCOMES) for cell in which}


def by_decision(counts: NDArray[Any]) -> NDArray[Any]:
    """With the last axis split into [decision, outcome]."""
    decisions = counts.shape[-1] // len(OUTCOMES)
    return counts.reshape(*counts.shape[:-1], decisions, len(OUTCOMES))


def as_cells(table: NDArray[Any]) -> NDArray[Any]:
    """The reverse of `by_decision`."""
    return table.reshape(*table.shape[:-2], table.shape[-2] * len(OUTCOMES))


def turned(counts: NDArray[Any]) -> NDArray[Any]:
    """With the selected and the unselected in each other's place."""
    return as_cells(by_decision(counts)[..., [SELECTED, UNSELECTED, UNSCORED], :])


def known_and_due(counts: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The people whose outcome is known, and those whose outcome is due, by decision."""
    table = by_decision(counts)
    known = table[..., NEGATIVE] + table[..., POSITIVE]
    return known, known + table[..., UNKNOWN]


def where(decisions: Iterable[int] = range(3), outcomes: Iterable[int] = range(4)) -> Cells:
    outcomes = tuple(outcomes)
    return tuple(cell_of(decision, outcome) for decision in decisions for outcome in outcomes)


ALL = where()
SCORED = where([UNSELECTED, SELECTED])
CHOSEN = where([SELECTED])
NOT_CHOSEN = where([UNSELECTED])
NOT_SCORED = where([UNSCORED])
DUE = where(outcomes=[NEGATIVE, POSITIVE, UNKNOWN])
KNOWN = where(outcomes=[NEGATIVE, POSITIVE])
MISSING = where([UNSELECTED, SELECTED], [UNKNOWN])
TP = where([SELECTED], [POSITIVE])
FP = where([SELECTED], [NEGATIVE])
FN = where([UNSELECTED], [POSITIVE])
TN = where([UNSELECTED], [NEGATIVE])

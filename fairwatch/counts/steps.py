"""The steps from a score to a person, each counted as if it were one more model.

    score -> the rule's decision -> the issued decision -> the caseworker's -> support

A model's own counts are of its issued decisions where those are known, and else of its rule's.
"""

import numpy as np

from fairwatch.counts.history import History
from fairwatch.counts.measure import count
from fairwatch.domain import cells
from fairwatch.domain.cells import NEGATIVE, POSITIVE, SELECTED, UNKNOWN, UNSELECTED, WAITING
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.people import Bools, Ints, Scored, among_days
from fairwatch.domain.periods import DateRange
from fairwatch.domain.rule import Basis

SUPPORTED = "@support"
"""It selects those who got any support."""

_NO, _YES, _DRAWN_NO, _DRAWN_YES = NEGATIVE, POSITIVE, UNKNOWN, WAITING
"""What the rule says. In the counts of `compared`, it takes the place of the outcome."""
FIXED = cells.where([UNSELECTED, SELECTED], [_NO, _YES])
"""Those for whom the rule leaves nothing to a lot."""
PUT_IN, TAKEN_OUT = cells.where([SELECTED], [_NO]), cells.where([UNSELECTED], [_YES])
DRAWN_IN, DRAWN_OUT = cells.where([SELECTED], [_DRAWN_NO]), cells.where([UNSELECTED], [_DRAWN_YES])
"""Where a lot decides, the system's and fairwatch's differ as often one way as the other."""


def by_rule(model: str) -> str:
    """The name of the counts of its rule's decisions, on days with a column of issued ones."""
    return f"@rule:{model}"


def compared(model: str) -> str:
    """The name of the counts of the people with an issued decision, by what the rule says."""
    return f"@issued:{model}"


def comparison(issued: Ints, rule: Scored) -> tuple[Ints, Ints]:
    """What is counted as the decision and as the outcome under `compared`."""
    decision = np.where(rule.decision < cells.UNSCORED, issued, np.int8(cells.UNSCORED))
    decision[issued >= cells.UNSCORED] = cells.UNCOVERED
    says = (rule.decision == SELECTED).view(np.int8)
    if rule.by_lot is not None:
        says = says + 2 * rule.by_lot.view(np.int8)
    return decision, np.array([_NO, _YES, _DRAWN_NO, _DRAWN_YES], np.int8).take(says)


def calculated_days(history: History, model: str) -> Bools:
    """For each of the history's days: whether some of the model's decisions are calculated."""
    return history.whole.derived(_calculated_days, model)


def basis_of(history: History, model: str, days: DateRange | None) -> Basis:
    """Without days, or with nobody on them, it is that of the model's latest day."""
    whole = history.whole
    span = whole.day_span(*days) if days else slice(0)
    if span.stop == (span.start or 0):
        span = slice(-1, None)
    if model not in whole.models or not len(whole.days):
        return "calculated"
    return "calculated" if calculated_days(history, model)[span].any() else "observed"


def _calculated_days(history: History, model: str) -> Bools:
    is_read = among_days(history.days, [r.days for r in history.rules[model] if r.is_observed])
    if model not in history.workspace.issued_columns:
        return ~is_read
    decided = count(history.daily(model, EVERYONE)[:, 0], cells.SCORED)
    issued = count(history.daily(compared(model), EVERYONE)[:, 0], cells.ALL)
    return ~is_read & (decided > issued)

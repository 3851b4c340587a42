"""The one change in who registers that says most plainly why a gap moved."""

import numpy as np

from fairwatch.analysis.explain.bands import POOLED
from fairwatch.domain.disclosure import Disclosure
from fairwatch.domain.figures import Fraction
from fairwatch.domain.findings import ChangeSplit, Newcomers
from fairwatch.domain.people import Bools, Categories

_LEAST_PART = 1 / 3
"""A feature that carries less of the change is not put forward as its cause."""


def leading_feature(change: ChangeSplit) -> str | None:
    for part in change.parts[:1]:
        is_clear = part.low > 0 or part.high < 0
        if change.change and is_clear and part.value / change.change >= _LEAST_PART:
            return part.feature
    return None


def find_newcomers(
    feature: str,
    column: Categories,
    *,
    selected: Bools,
    is_group: Bools,
    is_late: Bools,
    direction: float,
    disclosure: Disclosure,
) -> Newcomers | None:
    """The side and label whose change in share moves the gap furthest in that direction."""
    size, found = len(column.labels), []
    people, hits = (np.bincount(column.codes, weights, size) for weights in (None, selected))
    pull = hits / np.maximum(people, 1) - selected.mean()
    for side, sign in ((True, 1), (False, -1)):
        before, after = (
            np.bincount(column.codes[(is_group == side) & late], minlength=size)
            for late in (~is_late, is_late)
        )
        moved = sign * direction * pull * (after / after.sum() - before / before.sum())
        for at, label in enumerate(column.labels):
            if label != POOLED and disclosure.allows(max(before[at], after[at])):
                shares = (Fraction(int(each[at]), int(each.sum())) for each in (before, after))
                found.append((moved[at], Newcomers(feature, label, side, *shares)))
    return max(found, key=lambda pair: pair[0], default=(0, None))[1]

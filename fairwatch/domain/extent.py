"""The days that a set of dated rows bears out. A few stray dates do not move them."""

from collections.abc import Mapping
from datetime import date

import numpy as np

from fairwatch.domain.people import Ints
from fairwatch.domain.periods import DateRange

MOST_STRAYS = 20
_THIN = 0.1
"""An end is cut off where it has under this share of the usual rows a day."""
_EDGE = 0.1
"""No more than this share of all rows is cut off at either end."""
_FAR_DAYS = 5 * 365


def bulk(rows: Mapping[date, int], *, most: int | None = None, slack: int = 0) -> DateRange | None:
    """The first and the last day, without thin ends.

    At `most` so many rows are left out at either end, and a pause of `slack` days is overlooked.
    """
    if not rows:
        return None
    days = sorted(rows)
    numbers = np.array([day.toordinal() for day in days])
    sizes = np.array([rows[day] for day in days])
    edge = _EDGE * sizes.sum()
    core = (sizes.cumsum() > edge) & (sizes[::-1].cumsum()[::-1] > edge)
    usual = sizes[core].sum() / (np.ptp(numbers[core]) + 1)

    def thin_days(distances: Ints, sizes: Ints) -> int:
        before = sizes.cumsum() - sizes
        lacking = _THIN * usual * np.maximum(distances - slack, 0) - before
        return int(lacking[before <= min(edge, most or edge)].argmax())

    first = thin_days(numbers - numbers[0], sizes)
    last = thin_days(numbers[-1] - numbers[::-1], sizes[::-1])
    return days[first], days[-1 - last]


def reach(rows: Mapping[date, int]) -> date | None:
    """How far a feed has got."""
    found = bulk(rows, most=MOST_STRAYS, slack=7)
    return found[1] if found else None


def first_plausible(rows: Mapping[date, int]) -> date:
    """A few rows that lie years before all others are mistyped, or hold a placeholder."""
    everyone = sum(rows.values())
    most = min(max(MOST_STRAYS, everyone / 100), _EDGE * everyone)
    found, before, previous = date.min, 0, None
    for day in sorted(rows):
        if before > most:
            break
        if previous and (day - previous).days > _FAR_DAYS:
            found = day
        before, previous = before + rows[day], day
    return found

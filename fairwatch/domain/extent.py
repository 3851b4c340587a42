"""The days that a set of dated rows bears out. A few stray dates do not move them."""

from collections.abc import Mapping
from datetime import date

import numpy as np

from fairwatch.domain.people import Ints
from fairwatch.domain.periods import DateRange

MOST_STRAYS = 20
_THIN = 0.1
_AROUND, _DAYS_MISSED = 28, 12
"""A pause is a hole if, by the weeks around it, so many of its days should have had rows."""
_FAR_DAYS = 5 * 365


def bulk(
    rows: Mapping[date, int], *, most: int | None = None, slack: int = 0, thin: float = _THIN
) -> DateRange | None:
    """The first and the last day, without ends that have under `thin` of the usual rows a day.

    That share of all rows, and at `most` so many, may be left out at either end. A pause of `slack`
    days is overlooked.
    """
    if not rows:
        return None
    days = sorted(rows)
    numbers = np.array([day.toordinal() for day in days])
    sizes = np.array([rows[day] for day in days])
    edge = thin * sizes.sum()
    core = (sizes.cumsum() > edge) & (sizes[::-1].cumsum()[::-1] > edge)
    usual = sizes[core].sum() / (np.ptp(numbers[core]) + 1)

    def thin_days(distances: Ints, sizes: Ints) -> int:
        before = sizes.cumsum() - sizes
        lacking = thin * usual * np.maximum(distances - slack, 0) - before
        return int(lacking[before <= min(edge, most or edge)].argmax())

    first = thin_days(numbers - numbers[0], sizes)
    last = thin_days(numbers[-1] - numbers[::-1], sizes[::-1])
    return days[first], days[-1 - last]


def covered_by(rows: Mapping[date, int]) -> DateRange | None:
    """The days that an extract speaks for. Old corrections may make up a fair part of it."""
    return bulk(rows, thin=0.25)


def without_holes(rows: Mapping[date, int]) -> list[DateRange]:
    """All days, but for the pauses in a feed that is steady before and after them."""
    days = np.array(sorted(day.toordinal() for day in rows))
    before = np.arange(1, len(days) + 1) - np.searchsorted(days, days - _AROUND + 1)
    after = np.searchsorted(days, days + _AROUND) - np.arange(len(days))
    expected = np.minimum(before[:-1], after[1:]) / _AROUND * (np.diff(days) - 1)
    is_steady = np.minimum(before[:-1], after[1:]) >= _AROUND / 4
    holes = np.flatnonzero(is_steady & (expected >= _DAYS_MISSED))
    firsts, lasts = (map(date.fromordinal, days[at].tolist()) for at in (holes + 1, holes))
    return list(zip([date.min, *firsts], [*lasts, date.max], strict=True))


def reach(rows: Mapping[date, int]) -> date | None:
    """How far a feed has got."""
    found = bulk(rows, most=MOST_STRAYS, slack=7)
    return found[1] if found else None


def first_plausible(rows: Mapping[date, int]) -> date:
    """A few rows that lie years before all others are mistyped, or hold a placeholder."""
    everyone = sum(rows.values())
    most = min(max(MOST_STRAYS, everyone / 100), _THIN * everyone)
    found, before, previous = date.min, 0, None
    for day in sorted(rows):
        if before > most:
            break
        if previous and (day - previous).days > _FAR_DAYS:
            found = day
        before, previous = before + rows[day], day
    return found

"""A shift that comes every year, and goes again, is no drift."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from fairwatch.analysis.drift.distance import compare
from fairwatch.counts.intervals import Counts
from fairwatch.domain.people import Bools, Floats, Ints
from fairwatch.domain.periods import DAY, Period

_DAYS_BACK = {"day": (364, 357, 371), "week": (364, 357, 371)}
"""The same weekday a year before, give or take a week, since holidays move."""


def a_year_before(starts: Sequence[date], period: Period) -> Ints:
    """[choice, period]: the positions of the same season's periods, or -1 where there is none."""
    position = {start: i for i, start in enumerate(starts)}
    if period in _DAYS_BACK:
        earlier = [[start - DAY * back for start in starts] for back in _DAYS_BACK[period]]
    else:
        earlier = (
            [[start.replace(year=start.year - 1) for start in starts]] if period != "year" else []
        )
    return np.array([[position.get(day, -1) for day in days] for days in earlier], int)


def seasonal(
    counts: Counts,
    distance: Floats,
    drifted: Bools,
    *,
    seasons: Ints,
    reference: slice,
    columns: int,
    min_distance: float,
) -> Bools:
    """Which of the drifted periods only repeat their season.

    That takes an earlier period like it, which was itself usual or was followed by a usual one. So
    a lasting shift does not pass for a season after a year.
    """
    like = np.full(seasons.shape, -1)
    for choice, earlier in enumerate(seasons if drifted.any() else ()):
        apart, differs = compare(
            counts, counts[earlier], columns=columns, min_distance=min_distance
        )
        is_like = (earlier >= 0) & ((apart < min_distance) | (~differs & (apart < 0.75 * distance)))
        like[choice] = np.where(is_like, earlier, -1)
    found, last_usual = np.zeros(len(drifted), bool), -1
    for period in range(reference.start, len(drifted)) if (like >= 0).any() else ():
        if drifted[period]:
            found[period] = any(0 <= earlier <= last_usual for earlier in like[:, period])
        if (
            found[period]
            or period < reference.stop
            or (not drifted[period] and distance[period] < min_distance)
        ):
            last_usual = period
    return found

"""A run of bad periods is one episode, however long it lasts."""

from collections.abc import Callable, Iterator
from datetime import date
from typing import NamedTuple

import numpy as np
from msgspec import structs

from fairwatch.counts.intervals import Counts
from fairwatch.domain.alert import Alert, Closure
from fairwatch.domain.people import Bools
from fairwatch.domain.periods import DAY


class Episode(NamedTuple):
    """Positions of periods."""

    first: int
    last: int
    ended_by: int | None


def closed_after(alert: Alert, last: date, cause: Closure, as_of: date) -> Alert:
    """What it is about ends on `last`. It is closed the next day, unless it has resolved."""
    if as_of <= last or (alert.resolved and alert.resolved <= last):
        return alert
    ended = max(last + DAY, alert.breached or alert.opened)
    return structs.replace(alert, resolved=ended, closed=cause, last=min(alert.last, last))


def episodes(
    *,
    bad: Bools,
    good: Bools,
    people: Counts,
    opens: Bools | None = None,
    may_end: Callable[[int], Bools] | None = None,
) -> Iterator[Episode]:
    """A period that is neither bad nor good, such as an empty one, opens and ends nothing.

    Nor does a stub: the good periods end an episode once they hold half as many people as its
    last bad one. With `opens`, only those bad periods begin one. `may_end` gives the periods that
    can end the episode which begins with a given one.
    """
    first = last = None
    ending = good
    for period in np.flatnonzero(bad | good).tolist() if bad.any() else ():
        if bad[period] and first is None and opens is not None and not opens[period]:
            continue
        if bad[period] and first is None:
            first, ending = period, good & may_end(period) if may_end else good
        if bad[period]:
            last = period
        elif first is not None and last is not None and ending[period]:
            since = slice(last + 1, period + 1)
            if 2 * people[since][ending[since]].sum() >= people[last]:
                yield Episode(first, last, period)
                first = None
    if first is not None and last is not None:
        yield Episode(first, last, None)

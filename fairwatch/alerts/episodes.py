"""A run of bad periods is one episode, however long it lasts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairwatch.domain.people import Bools


class Episode(NamedTuple):
    """Positions of periods."""

    first: int
    last: int
    ended_by: int | None


def episodes(*, bad: Bools, good: Bools) -> Iterator[Episode]:
    """A period that is neither bad nor good, such as an empty one, opens and ends nothing."""
    first = last = None
    for period in np.flatnonzero(bad | good).tolist() if bad.any() else ():
        if bad[period]:
            first, last = period if first is None else first, period
        elif first is not None and last is not None:
            yield Episode(first, last, period)
            first = None
    if first is not None and last is not None:
        yield Episode(first, last, None)

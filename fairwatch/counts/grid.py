"""The one shape of counts: day by segment by group by cell. The whole is one segment."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import cache, cached_property

import numpy as np

from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import count
from fairwatch.domain import cells
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.people import Days, Ints
from fairwatch.domain.periods import ALWAYS, DateRange


class Grid:
    """The counts inside each value of the column `by`. Without a column, those of the whole.

    It only adds up along days, so cells may hold sums as well as people.
    """

    def __init__(
        self,
        by: str,
        segments: Mapping[str, str],
        models: Sequence[str],
        attributes: Sequence[str],
        days: Days,
        load: Callable[[str, str], Counts],
    ) -> None:
        """`segments` has each label as users spell it."""
        self.by, self.labels, self.names = by, tuple(segments), list(segments.values())
        self.models, self.attributes, self.days = list(models), list(attributes), days
        self.daily = cache(load)
        """Of a model and an attribute: [day, segment, group, cell], often in a narrow type."""
        self.counts_on = cache(self._counts_on)

    def people(self, attribute: str = EVERYONE, days: DateRange = ALWAYS) -> Counts:
        """[segment, group], by whichever model covers most of them."""
        by_model = [count(self.counts_on(m, attribute, days), cells.ALL) for m in self.models]
        return np.max(by_model or [np.zeros((len(self.labels), 1), int)], axis=0)

    @cached_property
    def seen(self) -> Ints:
        """For each day: how many segments have had anyone by then."""
        is_seen = np.zeros((len(self.days), len(self.labels)), bool)
        for model in self.models:
            is_seen |= self.daily(model, self.attributes[-1]).any(axis=(2, 3))
        return np.logical_or.accumulate(is_seen).sum(axis=1)

    def _counts_on(self, model: str, attribute: str, days: DateRange) -> Counts:
        """[segment, group, cell]"""
        return added_up(self.daily(model, attribute)[day_span(self.days, *days)])


def day_span(days: Days, first: date, last: date) -> slice:
    """The positions of the sorted `days` from the first date to the last."""
    begin = int(np.searchsorted(days, np.array(first, days.dtype)))
    return slice(begin, max(begin, int(np.searchsorted(days, np.array(last, days.dtype), "right"))))


def added_up(daily: Counts) -> Counts:
    """Over the first axis. Narrow counts add up several times faster in 32 bits."""
    total = daily.sum(axis=0, dtype=np.result_type(daily.dtype, np.uint32))
    return total.astype(np.result_type(total.dtype, np.int64))


def by_periods(daily: Counts, edges: Ints) -> Counts:
    """The sums from each edge, a position among the days, up to the next."""
    filled = np.flatnonzero(np.diff(edges))
    sums = np.zeros((len(edges) - 1, *daily.shape[1:]), np.result_type(daily.dtype, np.int32))
    if len(filled):
        days = daily[edges[0] : edges[-1]]
        sums[filled] = np.add.reduceat(days, edges[filled] - edges[0], dtype=sums.dtype)
    return sums

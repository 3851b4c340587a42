"""The days and periods that counts run over."""

from bisect import bisect_left, bisect_right
from datetime import date

import numpy as np

from fairwatch.counts.grid import day_span
from fairwatch.domain.people import Bools, Days
from fairwatch.domain.periods import DAY, DateRange, Period, first_day, last_day

LONGEST_GAP = 60
"""Empty periods are kept, but no more of them in a row: one mistyped year must stay cheap."""


class Calendar:
    def __init__(self, days: Days, period: Period, as_of: date) -> None:
        """`days` are those that hold registrations, in order."""
        self.days, self.period, self.as_of = days, period, as_of
        self.starts = _with_gaps(sorted({first_day(day, period) for day in days.tolist()}), period)
        self.ends = [last_day(start, period) for start in self.starts]
        self.complete: Bools = np.array([end < as_of for end in self.ends], bool)

    def span(self, first: date, last: date) -> slice:
        """The periods that overlap these days."""
        begin = bisect_left(self.ends, first)
        return slice(begin, max(begin, bisect_right(self.starts, last)))

    def day_span(self, first: date, last: date) -> slice:
        """These days, as positions in `days`."""
        return day_span(self.days, first, last)

    def periods_within(self, days: DateRange) -> slice:
        """Those that overlap these days, and have no registration on any other day."""
        span = self.span(*days)
        begin, end = span.start, span.stop
        if begin < end and (found := self.days_of(slice(begin, begin + 1))) and found[0] < days[0]:
            begin += 1
        if begin < end and (found := self.days_of(slice(end - 1, end))) and found[1] > days[1]:
            end -= 1
        return slice(begin, end)

    def days_of(self, span: slice) -> DateRange | None:
        """The first and the last day with registrations in these periods."""
        starts, ends = self.starts[span], self.ends[span]
        days = self.days[self.day_span(starts[0], ends[-1]) if starts else slice(0)]
        return (days[0].item(), days[-1].item()) if len(days) else None


def _with_gaps(starts: list[date], period: Period) -> list[date]:
    filled: list[date] = []
    for start in starts:
        for _gap in range(LONGEST_GAP if filled else 0):
            if (following := last_day(filled[-1], period) + DAY) == start:
                break
            filled.append(following)
        filled.append(start)
    return filled

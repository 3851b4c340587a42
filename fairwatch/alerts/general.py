"""Whether a segment's gap is only the one that everybody has."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from fairwatch.counts.betting import trailing
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts
from fairwatch.domain.alert import Alert
from fairwatch.domain.breach import Breach
from fairwatch.domain.people import Bools
from fairwatch.domain.periods import DAY, DateRange
from fairwatch.limits.bounds import is_outside
from fairwatch.limits.places import Estimates, Funnel, estimates, funnel
from fairwatch.limits.scope import Scope

LOOKS = 200
"""A segment is looked at daily, and over days that were picked for their gap."""
_WINDOWS = (7, 28, 91, 364)
"""The latest days over which a segment may stand out while the general gap lasts."""
_TYPICAL = 0.4
"""The part of the others' gap that the typical one must have. A few bad ones are no general gap."""


class General:
    """For one scope in one segment."""

    def __init__(self, one: History, scope: Scope, of_the_whole: Sequence[Alert]) -> None:
        self._one, self._scope = one, scope
        subject = scope.alert(one.whole, date.min).subject
        self._breaches = [a.proof.breach for a in of_the_whole if a.proof and a.subject == subject]

    def covers(self, breach: Breach) -> date | None:
        """If it is the general gap: the day up to which the whole's alert speaks for it."""
        days = breach.since, breach.breached
        if not self.shares(days):
            return None
        later = self._days_apart(days)
        if later and later[0] == breach.breached:
            return None
        for whole in self._breaches:
            end = whole.resolved or date.max
            if whole.side == breach.side and whole.breached <= breach.breached < end:
                return min(end, later[0] - DAY) if later else end
        return breach.breached

    def shares(self, days: DateRange) -> bool:
        """Whether the others are outside the limit too, and this one does not stand out."""
        scope, about = self._scope, self._scope.about[:2]
        ours = self._one.counts_on(*about, days)[None]
        others = self._one.whole.counts_on(*about, days) - ours
        if not is_outside(scope, scope.measure(self._one, others, days[1]))[0]:
            return False
        plot, direction = self._funnel(days), self._direction(days)
        if scope.metric.is_comparison:
            (own,), (rest,) = (self._estimates(side, days).values for side in (ours, others))
            if not own * direction > 0 or (plot.segments >= 3 and plot.centre / rest < _TYPICAL):
                return False
        return not self._stands_out(plot, ours, others, days)[0]

    def _days_apart(self, days: DateRange) -> list[date]:
        """From the last of these days on: those on which its latest days stand out.

        The usual spread is measured anew whenever the span has doubled.
        """
        about, whole = self._scope.about[:2], self._one.whole
        ours = self._one.daily(*about)
        sides = ours, whole.daily(*about) - ours
        lately = [[trailing(whole.days, side, size) for side in sides] for size in _WINDOWS]
        found, known = list[date](), days
        while known[1] < whole.as_of:
            doubled = known[0], known[1] + (known[1] - known[0]) + DAY
            span, plot = whole.day_span(known[1], doubled[1] - DAY), self._funnel(known)
            apart = [self._stands_out(plot, own[span], rest[span], days) for own, rest in lately]
            found += whole.days[span][np.any(apart, axis=0)].tolist()
            known = doubled
        return found

    def _stands_out(self, plot: Funnel, ours: Counts, others: Counts, days: DateRange) -> Bools:
        """For the worse."""
        (own, variance), (rest, also) = (self._estimates(side, days) for side in (ours, others))
        return self._direction(days) * (own - rest) > plot.margin(variance + also, LOOKS)

    def _funnel(self, days: DateRange) -> Funnel:
        """Of the other segments."""
        grid = self._one.grid(self._one.by)
        is_other = np.array(grid.labels) != self._one.segment
        return funnel(self._estimates(grid.counts_on(*self._scope.about[:2], days)[is_other], days))

    def _direction(self, days: DateRange) -> float:
        """1 if the others are outside the limit by being too high, and -1 if too low."""
        scope, about = self._scope, self._scope.about[:2]
        others = self._one.whole.counts_on(*about, days) - self._one.counts_on(*about, days)
        (value,) = self._estimates(others[None], days).values
        if scope.metric.is_comparison:
            return float(np.sign(value))
        return 1 if scope.high is not None and value > scope.high else -1

    def _estimates(self, counts: Counts, days: DateRange) -> Estimates:
        """Of counts [any, group, cell]."""
        metric, (model, attribute, group) = self._scope.metric, self._scope.about
        other = self._one.counterpart(model, attribute, metric, group, days)
        return estimates(metric, counts[:, group], counts[:, other])

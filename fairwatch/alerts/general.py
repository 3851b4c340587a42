"""Whether a segment's gap is only the one that everybody has."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from fairwatch.alerts.scope import Scope, is_outside
from fairwatch.counts.betting import trailing
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import count
from fairwatch.counts.places import Estimates, gaps, rates, usual_spread
from fairwatch.counts.segments import SegmentHistory, segments_of
from fairwatch.domain.alert import Alert
from fairwatch.domain.breach import Breach
from fairwatch.domain.people import Bools, Days, Floats
from fairwatch.domain.periods import DAY, DateRange

STANDS_OUT = 4.5
"""Standard errors beyond the other segments. A run that was picked for its size gets to 4."""
UNUSUAL = 3.0
"""Standard deviations of the segments' true values. Large ones all differ beyond chance."""
_WINDOWS = (7, 28, 91, 364)
"""The latest days over which a segment may stand out while the general gap lasts."""


class General:
    """For one scope in one segment."""

    def __init__(self, one: SegmentHistory, scope: Scope, of_the_whole: Sequence[Alert]) -> None:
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
        scope, (model, attribute, group), whole = self._scope, self._scope.about, self._one.whole
        ours = self._one.counts_on(model, attribute, days)
        others = whole.counts_on(model, attribute, days) - ours
        rest = whole.measure_counts(scope.metric, attribute, others).at(group)
        if not is_outside(scope, rest):
            return False
        direction = self._direction(others, days)
        own, _ = self._estimates(ours[None], days)
        if scope.metric.is_comparison and not (
            own[0] * direction > 0 and self._is_typical(others, days)
        ):
            return False
        spread = usual_spread(self._each_other(days), direction)
        return not self._stands_out(ours[None], others[None], direction, spread, days)[0]

    def _is_typical(self, others: Counts, days: DateRange) -> bool:
        """A few large or very bad segments can put the others outside, with most in order."""
        each = self._each_other(days).values
        (pooled,), _ = self._estimates(others[None], days)
        return len(each) < 3 or bool(np.median(each) / pooled >= 0.4)

    def _each_other(self, days: DateRange) -> Estimates:
        segments = segments_of(self._one.whole, self._one.by)
        each = self._estimates(segments.counts_on(*self._scope.about[:2], days), days)
        kept = ~np.isnan(each.values) & (np.array(segments.labels) != self._one.segment)
        return Estimates(each.values[kept], each.variances[kept])

    def _days_apart(self, days: DateRange) -> list[date]:
        """From the last of these days on: those on which its latest days stand out."""
        about, whole = self._scope.about[:2], self._one.whole
        ours = self._one.daily(*about)
        others, later = whole.daily(*about) - ours, whole.day_span(days[1], date.max)
        direction = self._direction(others[whole.day_span(*days)].sum(axis=0), days)
        spreads = self._spreads(days, whole.days[later], direction)
        found = [
            self._stands_out(
                trailing(whole.days, ours, size)[later],
                trailing(whole.days, others, size)[later],
                direction,
                spreads,
                days,
            )
            for size in _WINDOWS
        ]
        return whole.days[later][np.any(found, axis=0)].tolist()

    def _spreads(self, days: DateRange, later: Days, direction: float) -> Floats:
        """As known on each later day. It is measured anew whenever the span has doubled."""
        first, length = days[0], (days[1] - days[0]).days + 1
        doublings = np.log2(((later - np.datetime64(first)).astype(int) + 1) / length).astype(int)
        spans = (
            (first, first + (length * 2**n - 1) * DAY) for n in range(doublings.max(initial=0) + 1)
        )
        return np.array([usual_spread(self._each_other(s), direction) for s in spans])[doublings]

    def _stands_out(
        self,
        ours: Counts,
        others: Counts,
        direction: float,
        spread: Floats | float,
        days: DateRange,
    ) -> Bools:
        (own, variance), (rest, also) = (self._estimates(side, days) for side in (ours, others))
        needed = np.sqrt(STANDS_OUT**2 * (variance + also) + UNUSUAL**2 * spread)
        return direction * (own - rest) >= needed

    def _direction(self, others: Counts, days: DateRange) -> float:
        (value,), _ = self._estimates(others[None], days)
        if self._scope.metric.is_comparison:
            return float(np.sign(value))
        return 1 if self._scope.high is not None and value > self._scope.high else -1

    def _estimates(self, counts: Counts, days: DateRange) -> Estimates:
        """Values and variances of counts [any, group, cell]: a gap in points, or a rate."""
        metric, (model, attribute, group) = self._scope.metric, self._scope.about
        if not metric.is_comparison:
            rate = metric.rates[0]
            return rates(*(count(counts[:, group], cells) for cells in (rate.hits, rate.among)))
        other = self._one.counterpart(model, attribute, metric, group, days)
        return gaps(metric, counts[:, group], counts[:, other])

"""Limits inside segments: which of them are worth a full look."""

from collections.abc import Iterable, Iterator
from datetime import date
from functools import cache
from itertools import pairwise

import numpy as np

from fairwatch.alerts.scope import (
    Scope,
    is_beyond_chance,
    is_outside,
    judged_segments,
    last_days,
    last_judged_day,
)
from fairwatch.alerts.shares import shares_of, watch_chances
from fairwatch.counts.chance import needed
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import count
from fairwatch.counts.screen import may_have_failed
from fairwatch.counts.segments import SegmentHistory, Segments
from fairwatch.domain.alert import Alert
from fairwatch.domain.cells import Cells
from fairwatch.domain.claim import Claim, claims_of
from fairwatch.domain.people import Bools, Floats, Ints


def worth_a_look(
    history: History, on_record: Iterable[Alert], changed_from: date
) -> Iterator[tuple[SegmentHistory, Scope]]:
    """Those that have an alert, or may have earned one since that day."""
    with_alerts = [alert for alert in on_record if alert.by]
    screens: dict[object, _Screen] = {}
    for segments, scope, is_covered in sorted(
        judged_segments(history), key=lambda each: (each[0].by, each[1].about)
    ):
        key = segments.by, *scope.about[:2]
        screens = {key: screens.get(key) or _Screen(segments, *scope.about[:2], changed_from)}
        subject = scope.alert(history, date.min).subject
        own = [a.segment for a in with_alerts if a.subject == (*subject, segments.by, a.segment)]
        chosen = screens[key].flagged(scope) | np.isin(segments.labels, own)
        for segment in np.flatnonzero(chosen & is_covered).tolist():
            yield segments.one(segment), scope


class _Screen:
    """Of one model and attribute."""

    def __init__(self, segments: Segments, model: str, attribute: str, changed_from: date) -> None:
        self._segments, self._history, self._since = segments, segments.whole, changed_from
        self._daily, self._attribute = segments.daily(model, attribute), attribute
        self._totals = cache(self._running)
        self._by_period: Counts | None = None

    def flagged(self, scope: Scope) -> Bools:
        history = self._history
        last = min(scope.days[1], last_judged_day(history, scope.metric))
        days = history.day_span(scope.days[0], last)
        first = max(history.day_span(self._since, date.max).start - days.start, 0)
        if first >= days.stop - days.start:
            return np.zeros(len(self._segments.labels), bool)
        found = self._with_watch(scope)
        chances = shares_of(history, self._segments.by)[scope][days]
        for claims, pair in self._claims(scope) if scope.metric.has_evidence else ():
            totals = [
                (self._of(rate.hits, group, days), self._of(rate.among, group, days))
                for group in pair
                for rate in scope.metric.rates
            ]
            found |= may_have_failed(claims, totals, history.days[days], chances, first)
        return found

    def _claims(self, scope: Scope) -> Iterator[tuple[list[Claim], tuple[int, int]]]:
        """With the groups whose rates they are about."""
        metric, group = scope.metric, scope.about.group
        claims = claims_of(metric, scope.low, scope.high)
        if metric.has_reference:
            yield claims, (group, 0)
            return
        is_benefit = self._history.workspace.selection == "benefit"
        for other in np.flatnonzero(self._history.named(self._attribute)).tolist():
            if other != group:
                yield claims, (group, other) if is_benefit else (other, group)

    def _with_watch(self, scope: Scope) -> Bools:
        """A period's value only narrows the search. The segment's own check decides."""
        history, periods = self._history, self._history.span(self._since, date.max)
        ends = last_days(history)[periods]
        if self._by_period is None:
            edges = [history.day_span(history.starts[periods.start], date.max).start, *(ends + 1)]
            sums = (self._daily[a:b].sum(axis=0, dtype=np.int32) for a, b in pairwise(edges))
            self._by_period = np.array(list(sums))
        counts, group = self._by_period, scope.about.group
        chances = watch_chances(history, shares_of(history, self._segments.by)[scope])[
            periods, None
        ]
        if scope.metric.has_reference:  # Most are ruled out at a fraction of the cost.
            is_far = np.abs(_rough_distance(scope, counts)) > 0.8 * needed(chances)
            places, counts = np.nonzero(is_far), counts[is_far]
            chances = chances[places[0], 0]
        else:
            places = tuple(np.indices(counts.shape[:2]))
        found = history.measure_counts(scope.metric, self._attribute, counts).at((..., group))
        is_endless = np.isnan(found.value) & (scope.metric.form == "ratio")
        is_bad = (is_outside(scope, found) | is_endless) & history.disclosure.allows(found.smallest)
        is_bad &= is_beyond_chance(scope, found, counts, chances, is_segment=True)
        return np.isin(np.arange(len(self._segments.labels)), places[1][is_bad])

    def _of(self, which: Cells, group: int, days: slice) -> Ints:
        return self._totals(which, group)[days.start : days.stop + 1]

    def _running(self, which: Cells, group: int) -> Ints:
        totals = np.zeros((len(self._daily) + 1, self._daily.shape[1]), np.int32)
        for cell in which:
            totals[1:] += self._daily[:, :, group, cell]
        return totals.cumsum(axis=0, out=totals)


def _rough_distance(scope: Scope, counts: Counts) -> Floats:
    """From parity, in standard errors."""
    found = np.zeros(counts.shape[:2])
    for rate in scope.metric.rates:
        hits, people = (
            count(counts[..., [scope.about.group, 0], :], c) + 1e-9 for c in (rate.hits, rate.among)
        )
        pooled = hits.sum(axis=-1) / (people.sum(axis=-1) + 1e-6)
        shares = hits / people
        found += (shares[..., 0] - shares[..., 1]) / np.sqrt(
            pooled * (1 - pooled) * (1 / people).sum(axis=-1)
        )
    return found / len(scope.metric.rates) ** 0.5

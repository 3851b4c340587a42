"""Limits inside segments: which of them are worth a full look."""

from collections.abc import Container, Iterator
from datetime import date
from functools import cache, cached_property
from itertools import groupby

import numpy as np

from fairwatch.counts.grid import by_periods
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts
from fairwatch.counts.screen import may_have_failed
from fairwatch.domain.cells import Cells
from fairwatch.domain.claim import claims_of
from fairwatch.domain.people import Bools, Ints
from fairwatch.limits.bounds import is_beyond_chance, is_outside
from fairwatch.limits.scope import Scope, scopes_of


def worth_a_look(
    history: History, on_record: Container[object], changed_from: date
) -> Iterator[tuple[History, Scope]]:
    """Those whose subject is `on_record`, or that may have earned an alert since that day."""
    inside = sorted((s for s in scopes_of(history) if s.by), key=lambda s: (s.by, s.about))
    for (by, *about), scopes in groupby(inside, lambda scope: (scope.by, *scope.about[:2])):
        grid = history.grid(by)
        screen = _Screen(history, grid.daily(*about), changed_from)
        for scope in scopes:
            subject = scope.alert(history, date.min).subject
            has_alert = [(*subject, by, label) in on_record for label in grid.labels]
            for at in np.flatnonzero((screen.flagged(scope) | has_alert) & scope.segments):
                yield history.inside(by, grid.labels[at]), scope


class _Screen:
    """Of one model and attribute."""

    def __init__(self, history: History, daily: Counts, changed_from: date) -> None:
        self._history, self._daily, self._since = history, daily, changed_from
        self._periods = history.span(changed_from, date.max)
        self._totals = cache(self._running)

    def flagged(self, scope: Scope) -> Bools:
        history = self._history
        days = history.day_span(*scope.judged_days(history))
        first = max(history.day_span(self._since, date.max).start - days.start, 0)
        if first >= days.stop - days.start:
            return np.zeros(len(scope.segments), bool)
        found, claims = self._with_watch(scope), claims_of(scope.metric, scope.low, scope.high)
        # Any group may be the best treated in some segment, however small it is in the whole.
        pairs = scope.pairs(history, history.days[days])
        for pair in pairs if scope.metric.has_evidence else ():
            totals = [
                (self._of(rate.hits, group, days), self._of(rate.among, group, days))
                for group in pair
                for rate in scope.metric.rates
            ]
            found |= may_have_failed(claims, totals, history.days[days], scope.chances[days], first)
        return found

    def _with_watch(self, scope: Scope) -> Bools:
        """A period's value only narrows the search. The segment's own check decides."""
        history, counts = self._history, self._by_period
        found = scope.measure(history, counts, np.array(history.ends[self._periods])[:, None])
        is_endless = np.isnan(found.value) & (scope.metric.form == "ratio")
        is_bad = (is_outside(scope, found) | is_endless) & history.disclosure.allows(found.smallest)
        periods, segments = np.nonzero(is_bad)
        is_clear = is_beyond_chance(
            scope.metric,
            scope,
            found.at(is_bad),
            counts[is_bad][:, [scope.about.group, 0]],
            scope.watch_chances(history)[self._periods][periods],
            is_segment=True,
        )
        return np.isin(np.arange(len(scope.segments)), segments[is_clear])

    @cached_property
    def _by_period(self) -> Counts:
        history = self._history
        firsts = np.array([*history.starts[self._periods], date.max], history.days.dtype)
        return by_periods(self._daily, np.searchsorted(history.days, firsts))

    def _of(self, which: Cells, group: int, days: slice) -> Ints:
        return self._totals(which, group)[days.start : days.stop + 1]

    def _running(self, which: Cells, group: int) -> Ints:
        totals = np.zeros((len(self._daily) + 1, self._daily.shape[1]), np.int32)
        for cell in which:
            totals[1:] += self._daily[:, :, group, cell]
        return totals.cumsum(axis=0, out=totals)

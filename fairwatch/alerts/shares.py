"""How a limit's chance of a false alarm is shared out. No day's share depends on a later day."""

import numpy as np

from fairwatch.alerts.scope import Scope, last_days, last_judged_day, scopes_of
from fairwatch.counts.history import History
from fairwatch.counts.measure import count
from fairwatch.counts.segments import segments_of
from fairwatch.domain.people import Floats, among_days
from fairwatch.domain.periods import length

FOR_SEGMENTS = 0.5
"""The part of a limit with `by` that goes to its segments."""


def shares_of(history: History, by: str = "") -> dict[Scope, Floats]:
    """By day. It is shared among the comparisons, and the segments, that have been seen by then."""
    return history.derived(_shares, by)


def _shares(history: History, by: str) -> dict[Scope, Floats]:
    days, shares = history.days, dict[Scope, Floats]()
    first_seen = {scope: _first_seen(history, scope) for scope in scopes_of(history, by)}
    for limit in dict.fromkeys(history.workspace.config.limits):
        scopes = [scope for scope in first_seen if limit in scope.limits]
        seen = sorted({scope.about: first_seen[scope] for scope in reversed(scopes)}.values())
        sharing = np.maximum(np.searchsorted(seen, np.arange(len(days)), side="right"), 1)
        share = among_days(days, [limit.days]) * limit.false_alarms / sharing
        if by:
            share *= FOR_SEGMENTS / np.maximum(segments_of(history, by).seen, 1)
        elif limit.by:
            share *= 1 - FOR_SEGMENTS
        shares |= {scope: np.maximum(shares.get(scope, 0), share) for scope in scopes}
    return shares


def _first_seen(history: History, scope: Scope) -> int:
    """The position of the day by which both sides have had somebody."""
    model, attribute, group = scope.about
    last = min(scope.days[1], last_judged_day(history, scope.metric))
    span = history.day_span(scope.days[0], last)
    among = tuple({cell for rate in scope.metric.rates for cell in rate.among})
    people = count(history.daily(model, attribute)[span], among)
    others = people[:, 0] if scope.metric.has_reference else people.sum(axis=1)
    if scope.metric.form == "impact":
        others = others - people[:, group]
    if not (people[:, group].any() and others.any()):
        return len(history.days)
    return span.start + int(max((people[:, group] > 0).argmax(), (others > 0).argmax()))


def watch_chances(history: History, shares: Floats) -> Floats:
    """By period, from a scope's shares by day. Short periods divide a month's among them."""
    return shares[last_days(history)] * min(length(history.period).days / 30, 1)

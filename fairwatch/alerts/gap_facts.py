"""The figures behind a fairness alert: over its days, lately, and around a change of the model."""

from collections.abc import Sequence
from datetime import date
from itertools import pairwise

import numpy as np

from fairwatch.alerts.places import counted_columns, places_of
from fairwatch.counts.history import History
from fairwatch.counts.measure import Measured, count
from fairwatch.counts.outages import outages
from fairwatch.counts.outlook import outlook
from fairwatch.domain import cells
from fairwatch.domain.alert import Alert
from fairwatch.domain.facts import Effect, GapFacts, Rates, SideEffect, Stretch
from fairwatch.domain.figures import Fraction
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS, Metric
from fairwatch.domain.periods import DateRange, first_day, holds
from fairwatch.domain.verdict import Grounds
from fairwatch.limits.bounds import is_outside
from fairwatch.limits.evidence import ScopeEvidence
from fairwatch.limits.scope import Comparison, comparison_of, history_of, judged_by, scopes_of

RECENT_DAYS, RECENT_PEOPLE = 28, 1_000
"""Where a gap stands now is read from at least so many days, and people on each side."""
MOST_SIDE_EFFECTS = 8


def gap_facts(history: History, alert: Alert) -> GapFacts:
    history = history_of(history, alert)
    about = comparison_of(history, alert)
    assert about
    metric, days = METRICS[alert.metric], (alert.first, alert.last)
    held_open, is_out = _held_open(history, alert), history.derived(outages, alert.model)
    has_outage = not alert.estimated and bool(is_out[history.day_span(*days)].any())
    if has_outage:
        history = history.without(is_out)
    found = _measure(history, metric, about, days)
    if alert.estimated:
        estimates = outlook(history, *about[:2]).as_first_seen(metric.name, about.group)
        found = estimates.at(history.span(*days).stop - 1)
    effect = _effect(history, alert, about)
    return GapFacts(
        reference=history.counterpart_name(
            alert.attribute, _counterpart(history, metric, about, days)
        ),
        period=history.period,
        last_day=history.last_with_people(alert.model, days),
        smallest=int(found.smallest),
        figure=None if np.isnan(found.value) else found.figure(),
        rates=() if alert.estimated or found.is_bounded else _rates(history, metric, about, days),
        false_alarms=max(
            limit.false_alarms
            for limit in history.workspace.config.limits
            if (limit.metric, limit.low, limit.high) == (alert.metric, alert.low, alert.high)
        ),
        now=_now(history, alert, about, effect),
        effect=effect,
        held_open=held_open,
        has_outage=has_outage,
        places=places_of(history, alert, about, counted_columns(history, alert)),
        bounds=(float(found.low), float(found.high) if found.high < np.inf else None)
        if found.is_bounded
        else None,
        is_above=None
        if metric.parity is None or np.isnan(found.value)
        else bool(found.value > metric.parity),
    )


def _held_open(history: History, alert: Alert) -> Grounds:
    """Why the latest days cannot help to resolve an open breach, if they cannot."""
    for scope in scopes_of(history) if alert.proof and not alert.resolved else ():
        if (
            holds([scope.days], alert.last)
            and scope.alert(history, alert.opened).subject == alert.subject
        ):
            doubts = ScopeEvidence(history, scope).doubts().items()
            return next((grounds for grounds, days in doubts if days[-1:].any()), "")
    return ""


def _now(
    history: History, alert: Alert, about: Comparison, effect: Effect | None
) -> Stretch | None:
    if alert.resolved or alert.estimated:
        return None
    metric = METRICS[alert.metric]
    if effect and effect.after:
        first, last = effect.after.days
        first = _recent(history, metric, about, (first, last))
    elif alert.breached:
        first, last = _recent(history, metric, about, (alert.first, alert.last)), alert.last
    else:
        first, last = max(first_day(alert.last, history.period), alert.first), alert.last
    return _stretch(history, metric, about, (first, last)) if first > alert.first else None


def _recent(history: History, metric: Metric, about: Comparison, days: DateRange) -> date:
    """Where the latest of these days begin, unless too few would be left before them."""
    span = history.day_span(*days)
    dates, sides = (
        history.days[span],
        history.daily(*about[:2])[span, [about.group, _counterpart(history, metric, about, days)]],
    )
    people = np.stack([count(sides, rate.among) for rate in metric.rates], axis=-1)
    later = people[::-1].cumsum(axis=0)[::-1]
    enough = (later.min(axis=(1, 2)) >= RECENT_PEOPLE) & (dates <= dates[-1] - RECENT_DAYS + 1)
    enough &= history.disclosure.allows((later[0] - later).min(axis=(1, 2)))
    return dates[enough][-1].item() if enough.any() else days[0]


def _effect(history: History, alert: Alert, about: Comparison) -> Effect | None:
    """Of the last change to the model after the alert opened, and before it ended."""
    metric = METRICS[alert.metric]
    if alert.estimated or not metric.is_daily:
        return None
    last, latest_change = history.last_judged(metric), history.as_of
    if alert.resolved:
        last = latest_change = (
            alert.last if alert.closed else judged_by(history, metric, alert.resolved)
        )
    opened = judged_by(history, metric, alert.opened)
    pairs = [
        pair
        for pair in pairwise(history.rules[alert.model])
        if opened < pair[1].first <= latest_change
    ]
    if not pairs:
        return None
    former, rule = pairs[-1]
    spans = (max(former.first, alert.first), min(former.last, last)), (rule.first, last)
    before, after = (_stretch(history, metric, about, days) for days in spans)
    if not (before and after):
        return Effect(former, rule)
    everyone = (history.counts_on(alert.model, EVERYONE, days)[0] for days in spans)
    was, now = (
        Fraction(int(count(c, cells.CHOSEN)), int(count(c, cells.SCORED))) for c in everyone
    )
    return Effect(
        former, rule, before, after, (was, now), _side_effects(history, alert, about, spans)
    )


def _side_effects(
    history: History, alert: Alert, about: Comparison, spans: Sequence[DateRange]
) -> tuple[SideEffect, ...]:
    """The other groups: first those that are now outside the bounds, then those that moved most."""
    metric, found = METRICS[alert.metric], []
    for attribute in filter(history.attributes.__contains__, history.workspace.plain_attributes):
        before, after = (history.measure_days(about.model, attribute, metric, d) for d in spans)
        shown = history.disclosure.shows(before) & history.disclosure.shows(after)
        found += [
            SideEffect(
                attribute,
                history.group_name(attribute, i),
                before.at(i).figure(),
                after.at(i).figure(),
            )
            for i in np.flatnonzero(shown).tolist()
            if (attribute, i) != about[1:] and (i or not metric.has_reference)
        ]
    found.sort(key=lambda effect: -abs(effect.after.value - effect.before.value))
    found.sort(key=lambda effect: not is_outside(alert, effect.after))
    return tuple(found[:MOST_SIDE_EFFECTS])


def _stretch(
    history: History, metric: Metric, about: Comparison, days: DateRange
) -> Stretch | None:
    """None where it has no value that may be shown."""
    found = _measure(history, metric, about, days)
    if not history.disclosure.shows(found):
        return None
    days = days[0], history.last_with_people(about.model, days)
    reference = history.counterpart_name(
        about.attribute, _counterpart(history, metric, about, days)
    )
    return Stretch(days, found.figure(), reference)


def _measure(history: History, metric: Metric, about: Comparison, days: DateRange) -> Measured:
    return history.measure_days(*about[:2], metric, days).at(about.group)


def _rates(history: History, metric: Metric, about: Comparison, days: DateRange) -> Rates:
    pair = [about.group, _counterpart(history, metric, about, days)]
    sides, rates = history.counts_on(*about[:2], days)[pair], []
    for rate in metric.rates if metric.has_evidence else ():
        ours, theirs = map(
            Fraction, count(sides, rate.hits).tolist(), count(sides, rate.among).tolist()
        )
        rates.append((ours, theirs))
    return tuple(rates)


def _counterpart(history: History, metric: Metric, about: Comparison, days: DateRange) -> int:
    return history.counterpart(*about[:2], metric, about.group, days)

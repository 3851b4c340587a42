"""The figures behind a fairness alert: over its days, lately, and around a change of the model."""

from datetime import date

import numpy as np
from msgspec import structs

from fairwatch.alerts.effect import effect_of
from fairwatch.alerts.places import counted_columns, places_of
from fairwatch.alerts.steps import step_of, steps_of
from fairwatch.alerts.stretches import counterpart_of, measured, rates_of, stretch_of
from fairwatch.counts.history import History
from fairwatch.counts.measure import count
from fairwatch.counts.outages import outages
from fairwatch.counts.outlook import outlook
from fairwatch.counts.steps import basis_of
from fairwatch.domain.alert import Alert
from fairwatch.domain.facts import Effect, GapFacts, Stretch
from fairwatch.domain.metrics import METRICS, Metric
from fairwatch.domain.periods import DAY, DateRange, first_day, holds
from fairwatch.domain.rule import Basis
from fairwatch.domain.verdict import Grounds
from fairwatch.limits.evidence import ScopeEvidence
from fairwatch.limits.scope import Comparison, comparison_of, history_of, judged_by, scopes_of
from fairwatch.limits.verification import unverified_from

RECENT_DAYS, RECENT_PEOPLE = 28, 1_000
"""Where a gap stands now is read from at least so many days, and people on each side."""


def gap_facts(history: History, alert: Alert) -> GapFacts:
    history = history_of(history, alert)
    about = comparison_of(history, alert)
    assert about
    metric, unverified = METRICS[alert.metric], _unverified_from(history, alert)
    held_open, is_out = _held_open(history, alert), history.derived(outages, alert.model)
    has_outage = not alert.estimated and bool(
        is_out[history.day_span(alert.first, alert.last)].any()
    )
    if unverified:
        alert = structs.replace(alert, last=min(alert.last, unverified - DAY))
    days = alert.first, alert.last
    if has_outage:
        history = history.without(is_out)
    found = measured(history, metric, about, days)
    if alert.estimated:
        estimates = outlook(history, *about[:2]).as_first_seen(metric.name, about.group)
        found = estimates.at(history.span(*days).stop - 1)
    effect = effect_of(history, alert, about, unverified)
    now = _now(history, alert, about, None if unverified else effect)
    leading = now.days if now else (alert.first, history.last_with_people(alert.model, days))
    step_days, steps = steps_of(history, alert, about, leading)
    return GapFacts(
        reference=history.counterpart_name(
            alert.attribute, counterpart_of(history, metric, about, days)
        ),
        period=history.period,
        last_day=history.last_with_people(alert.model, days),
        smallest=int(found.smallest),
        figure=None if np.isnan(found.value) else found.figure(),
        rates=() if alert.estimated or found.is_bounded else rates_of(history, metric, about, days),
        false_alarms=max(
            limit.false_alarms
            for limit in history.workspace.config.limits
            if (limit.metric, limit.low, limit.high) == (alert.metric, alert.low, alert.high)
        ),
        now=now,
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
        step=step_of(history, alert.model, leading),
        steps=steps,
        step_days=step_days,
        unverified_from=unverified,
        ended_on=_ended_on(history, alert),
    )


def _unverified_from(history: History, alert: Alert) -> date | None:
    if alert.resolved:
        return None
    found = alert.first, _registered(history, alert, alert.opened)
    if alert.proof:
        found = alert.proof.breach.since, alert.proof.breach.breached
    return unverified_from(history, alert.model, found)


def _ended_on(history: History, alert: Alert) -> Basis | None:
    if not alert.resolved or alert.closed:
        return None
    return basis_of(
        history, alert.model, (alert.last + DAY, _registered(history, alert, alert.resolved))
    )


def _registered(history: History, alert: Alert, day: date) -> date:
    """The last day of the registrations behind one of the alert's dates."""
    return day if alert.estimated else judged_by(history, METRICS[alert.metric], day)


def _held_open(history: History, alert: Alert) -> Grounds:
    """Why the latest days cannot help to resolve an open breach, if they cannot."""
    for scope in scopes_of(history) if alert.proof and not alert.resolved else ():
        if (
            holds([scope.days], alert.last)
            and scope.alert(history, alert.opened).subject == alert.subject
        ):
            doubts = ScopeEvidence(history, scope).doubts.items()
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
    return stretch_of(history, metric, about, (first, last)) if first > alert.first else None


def _recent(history: History, metric: Metric, about: Comparison, days: DateRange) -> date:
    """Where the latest of these days begin, unless too few would be left before them."""
    span = history.day_span(*days)
    dates, sides = (
        history.days[span],
        history.daily(*about[:2])[
            span, [about.group, counterpart_of(history, metric, about, days)]
        ],
    )
    people = np.stack([count(sides, rate.among) for rate in metric.rates], axis=-1)
    later = people[::-1].cumsum(axis=0)[::-1]
    enough = (later.min(axis=(1, 2)) >= RECENT_PEOPLE) & (dates <= dates[-1] - RECENT_DAYS + 1)
    enough &= history.disclosure.allows((later[0] - later).min(axis=(1, 2)))
    return dates[enough][-1].item() if enough.any() else days[0]

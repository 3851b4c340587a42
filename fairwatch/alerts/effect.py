"""Before and after a change of the model: whether the gap closed, and who else it moved."""

from collections.abc import Sequence
from datetime import date
from itertools import pairwise

import numpy as np

from fairwatch.alerts.stretches import stretch_of
from fairwatch.counts.chance import needed, signed_root
from fairwatch.counts.direction import is_gain
from fairwatch.counts.history import History
from fairwatch.counts.intervals import share
from fairwatch.counts.measure import count
from fairwatch.counts.steps import basis_of
from fairwatch.domain import cells
from fairwatch.domain.advice import Shift
from fairwatch.domain.alert import Alert
from fairwatch.domain.facts import Effect, SideEffect
from fairwatch.domain.figures import Fraction
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import DAY, DateRange
from fairwatch.limits.bounds import is_outside
from fairwatch.limits.scope import Comparison, judged_by

MOST_SIDE_EFFECTS = 8
_CHANCE = 0.05


def effect_of(
    history: History, alert: Alert, about: Comparison, unverified_from: date | None
) -> Effect | None:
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
    if unverified_from:
        opened = min(opened, unverified_from - DAY)
    pairs = [
        pair
        for pair in pairwise(history.rules[alert.model])
        if opened < pair[1].first <= latest_change
    ]
    if not pairs:
        return None
    former, rule = pairs[-1]
    spans = (max(former.first, alert.first), min(former.last, last)), (rule.first, last)
    before, after = (stretch_of(history, metric, about, days) for days in spans)
    basis = basis_of(history, alert.model, (rule.first, latest_change))
    if not (before and after):
        return Effect(former, rule, basis=basis)
    everyone = (history.counts_on(alert.model, EVERYONE, days)[0] for days in spans)
    was, now = (
        Fraction(int(count(c, cells.CHOSEN)), int(count(c, cells.SCORED))) for c in everyone
    )
    others, losers = _side_effects(history, alert, about, spans), _losers(history, about, spans)
    return Effect(former, rule, before, after, (was, now), others, basis, losers)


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


def _losers(
    history: History, about: Comparison, spans: Sequence[DateRange]
) -> tuple[Shift, ...] | None:
    """The groups whose selection rate moved against them beyond chance, the furthest first."""
    if not (selection := history.workspace.selection):
        return None
    losers = []
    for attribute in filter(history.attributes.__contains__, history.workspace.plain_attributes):
        before, after = (history.counts_on(about.model, attribute, days) for days in spans)
        was, now = ((count(c, cells.CHOSEN), count(c, cells.SCORED)) for c in (before, after))
        people, change = np.minimum(was[1], now[1]), share(*now) - share(*was)
        is_clear = np.abs(signed_root(*now, *was)) > needed(_CHANCE / len(people))
        losers += [
            Shift(attribute, history.group_name(attribute, i), int(people[i]), float(change[i]))
            for i in np.flatnonzero(is_clear & history.disclosure.allows(people)).tolist()
            if not is_gain(selection, bool(change[i] > 0))
        ]
    return tuple(sorted(losers, key=lambda shift: -abs(shift.change))[:MOST_SIDE_EFFECTS])

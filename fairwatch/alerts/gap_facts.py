"""The figures behind a fairness alert."""

from collections.abc import Iterator

import numpy as np

from fairwatch.alerts.fairness import outside
from fairwatch.analysis.counts.history import History
from fairwatch.analysis.counts.intervals import Counts
from fairwatch.analysis.counts.measure import Measured, count, measure
from fairwatch.analysis.counts.outlook import outlook
from fairwatch.domain.alert import Alert
from fairwatch.domain.facts import Figure, Fraction, GapFacts, OtherModel
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import DAY
from fairwatch.models.cautions import cautions_for


def gap_facts(history: History, alert: Alert) -> GapFacts:
    metric, days = METRICS[alert.metric], _days(history, alert)
    found, rates = _measure(history, alert, alert.model), []
    sides = _sides(history, alert, alert.model)
    for rate in metric.rates if metric.has_evidence and not alert.estimated else ():
        ours, theirs = map(
            Fraction, count(sides, rate.hits).tolist(), count(sides, rate.among).tolist()
        )
        rates.append((ours, theirs))
    return GapFacts(
        reference=history.group_name(alert.attribute, 0),
        period=history.period,
        last_day=history.days[days][-1].item() if days.stop > days.start else alert.last,
        smallest=int(found.smallest),
        figure=None if np.isnan(found.value) else _figure(found),
        rates=tuple(rates),
        false_alarms=max(
            limit.false_alarms
            for limit in history.workspace.config.limits
            if (limit.metric, limit.low, limit.high) == (alert.metric, alert.low, alert.high)
        ),
        other_models=tuple(_other_models(history, alert)),
    )


def _other_models(history: History, alert: Alert) -> Iterator[OtherModel]:
    if alert.estimated or (alert.resolved and not alert.breached):
        return
    span = history.span(alert.first, alert.last)
    for model in history.models:
        found = _measure(history, alert, model)
        if model == alert.model or np.isnan(found.value):
            continue
        is_within = not outside(alert, found.value, found.value)
        rate, auc = (
            history.measure(model, EVERYONE, n, span).value[0] for n in ("selection_rate", "auc")
        )
        yield OtherModel(model, _figure(found), is_within, bool(cautions_for(rate, auc)))


def _measure(history: History, alert: Alert, model: str) -> Measured:
    metric, span = METRICS[alert.metric], history.span(alert.first, alert.last)
    group = history.groups[alert.attribute].index(alert.group)
    if alert.estimated:
        estimates = outlook(history, model, alert.attribute).as_first_seen(metric.name, group)
        return estimates.at(span.stop - 1)
    if metric.form in ("auc", "stratified"):
        return history.measure(model, alert.attribute, metric.name, span).at(group)
    ours, theirs = _sides(history, alert, model)
    return measure(metric, ours, theirs if metric.is_comparison else None)


def _sides(history: History, alert: Alert, model: str) -> Counts:
    """The group's counts and the reference's."""
    group = history.groups[alert.attribute].index(alert.group)
    return history.daily(model, alert.attribute)[_days(history, alert), [group, 0]].sum(axis=0)


def _days(history: History, alert: Alert) -> slice:
    ends = np.array([alert.first, alert.last + DAY], history.days.dtype)
    return slice(*np.searchsorted(history.days, ends))


def _figure(found: Measured) -> Figure:
    return Figure(float(found.value), float(found.low), float(found.high), int(found.smallest))

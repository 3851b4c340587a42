"""One alert's own page."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from fairwatch.alerts.kinds import KINDS
from fairwatch.domain.alert import Alert, Event, Handling
from fairwatch.domain.facts import GapFacts
from fairwatch.domain.metrics import METRICS
from fairwatch.limits.bounds import is_outside
from fairwatch.limits.scope import comparison_of
from fairwatch.reports.components.remedies import line_to_review, lines_to_fit, way_into_use
from fairwatch.reports.components.strata import like_for_like
from fairwatch.reports.components.trends import Trends
from fairwatch.reports.report import Report


def plain_values(alert: Alert, events: Sequence[Event], as_of: date) -> dict[str, Any]:
    """What can be said without any counts."""
    said = {"alert": alert, "handling": Handling.of(events, as_of), "events": events}
    illustrated = "about", "lines", "why", "flips", "strata", "departure", "rule_would_do"
    return said | dict.fromkeys((*illustrated, "to_use", "to_fit", "to_review"))


def illustrations(report: Report, alert: Alert) -> dict[str, Any]:
    history = report.history
    if alert.is_void or not history.starts:
        return {}
    values: dict[str, Any] = {"trends": Trends(report, alert)}
    if alert.kind != "fairness":
        chart = KINDS[alert.metric].chart
        return values | {"lines": chart and chart(history, alert)}
    metric, about = METRICS[alert.metric], comparison_of(history, alert)
    if not about:
        return {}
    values["about"], values["why"] = about, report.findings.alerts.get(alert.id)
    if alert.breached and not alert.resolved and not report.workspace.is_caseworkers(alert.model):
        values |= _ways_on(report, alert)
    values["rates"] = [
        rate
        for rate in METRICS.values()
        if metric.is_comparison and rate.form == "rate" and rate.rates[0] in metric.rates
    ]
    values["against"] = history.counterpart(
        *about[:2], metric, about.group, (alert.first, alert.last)
    )
    if not alert.resolved and not metric.needs_outcomes and not (values["against"] or alert.by):
        values["strata"] = like_for_like(report, about)
        values["flips"] = [
            flip
            for flip in report.findings.overview.flips
            if (flip.model, flip.attribute, flip.group)
            == (alert.model, alert.attribute, alert.group)
        ]
    return values


def _ways_on(report: Report, alert: Alert) -> dict[str, Any]:
    departures = (
        a for a in report.open_alerts if (a.metric, a.model) == ("departures", alert.model)
    )
    values: dict[str, Any] = {"departure": next(departures, None)}
    steps = alert.facts.steps if isinstance(alert.facts, GapFacts) else ()
    by_rule = next((step.figure for step in steps if step.name == "rule"), None)
    if values["departure"] and by_rule and not is_outside(alert, by_rule):
        return values | {"rule_would_do": True}
    values["to_fit"] = lines_to_fit(report, alert)
    if (advice := report.findings.advice.get(alert.model)) and advice.best:
        values["to_use"] = way_into_use(report, alert.model, advice.best.model)
        if report.workspace.selection:
            values["to_review"] = line_to_review(alert, advice.best.model)
    return values

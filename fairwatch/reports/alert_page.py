"""One alert's own page."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from fairwatch.domain.alert import COVERAGE, OVERDUE, UNSCORED, VOLUME, Alert, Event, Handling
from fairwatch.domain.metrics import METRICS
from fairwatch.reports import causes, data_quality, strata
from fairwatch.reports.alert_lists import badge
from fairwatch.reports.briefing import Briefing
from fairwatch.reports.parts import Figure
from fairwatch.reports.record import event_text
from fairwatch.reports.stories import OUTCOME_SHARES
from fairwatch.reports.trends import Trends

_BEFORE, _AFTER = 24, 6


def plain_alert_page(alert: Alert, events: Sequence[Event], as_of: date) -> dict[str, Any]:
    """What can be said without any counts."""
    return {
        "alert": alert,
        "badge": badge(alert),
        "handling": Handling.of(events, as_of),
        "events": [event_text(event) for event in events],
    }


def alert_page(briefing: Briefing, alert: Alert) -> dict[str, Any]:
    history = briefing.history
    page = plain_alert_page(alert, briefing.events.get(alert.id, ()), history.as_of)
    if alert.closed or not history.starts:
        return page
    span = history.span(alert.first, alert.last)
    window = slice(max(span.start - _BEFORE, 0), span.stop + _AFTER if alert.resolved else None)
    page["charts"] = list(_charts(briefing, Trends(briefing, window, alert), alert, span))
    if why := briefing.findings.alerts.get(alert.id):
        page["why"] = causes.explained(briefing, why)
    if alert.kind == "fairness" and not alert.resolved and not METRICS[alert.metric].needs_outcomes:
        group = history.groups[alert.attribute].index(alert.group)
        page["flips"] = causes.flip_grid(briefing, (alert.model, alert.attribute, alert.group))
        page["strata"] = group and strata.like_for_like(
            briefing, alert.model, alert.attribute, group
        )
    return page


def _charts(
    briefing: Briefing, trends: Trends, alert: Alert, span: slice
) -> Iterator[Figure | None]:
    groups = briefing.history.groups
    if alert.kind == "fairness":
        group, metric = groups[alert.attribute].index(alert.group), METRICS[alert.metric]
        yield trends.metric(alert.model, alert.attribute, group, alert.metric, alert)
        for own in METRICS.values() if metric.is_comparison else ():
            if own.form == "rate" and own.rates[0] in metric.rates:
                yield trends.by_group(alert.model, alert.attribute, own.name, [0, group])
    elif alert.kind == "drift":
        drift = next(own for own in briefing.drifts if own.column == alert.attribute)
        yield data_quality.drift_chart(trends, drift, span)
    elif alert.metric == UNSCORED:
        yield data_quality.unscored_chart(briefing, trends, alert.model)
    elif alert.metric == COVERAGE:
        group = groups[alert.attribute].index(alert.group)
        yield data_quality.coverage_chart(briefing, trends, alert.attribute, group)
    elif alert.metric in OUTCOME_SHARES:
        yield data_quality.outcome_chart(briefing, trends, alert.metric)
    elif alert.metric == VOLUME:
        yield trends.volume(alert.attribute, groups[alert.attribute].index(alert.group))
    elif alert.metric == OVERDUE and alert.attribute == "registrations":
        yield trends.volume()

"""Alerts at a glance: badges, the timeline and the full list."""

from typing import Any

from fairwatch.domain.alert import Alert, most_pressing_first
from fairwatch.domain.periods import day_name
from fairwatch.reports.briefing import Briefing
from fairwatch.reports.parts import Cell, Grid

TIMELINE_ROWS, LISTED_ALERTS = 15, 500


def badge(alert: Alert) -> Cell:
    if alert.resolved:
        return Cell(
            "Closed" if alert.closed else f"Resolved {alert.level}", tone="muted", href=alert.page
        )
    text = {"fairness": alert.level.capitalize(), "drift": "Drift", "data": "Data fault"}[
        alert.kind
    ]
    return Cell(text, tone=alert.level, href=alert.page)


def alert_grid(briefing: Briefing, alerts: list[Alert]) -> Grid:
    rows = [
        [
            Cell(alert.headline, alert.id, href=alert.page),
            badge(alert).text,
            *(
                day_name(day) if day else "–"
                for day in (alert.opened, alert.breached, alert.resolved)
            ),
        ]
        for alert in alerts[:LISTED_ALERTS]
    ]
    more = "`fairwatch export alerts` lists the older ones." * (len(alerts) > LISTED_ALERTS)
    return Grid(
        "Every alert", ["Alert", "State", "Opened", "Breach", "Resolved"], rows, more, prose=True
    )


def timeline(briefing: Briefing) -> dict[str, Any] | None:
    alerts = [alert for alert in most_pressing_first(briefing.alerts) if not alert.closed]
    if not alerts:
        return None
    alerts = sorted(alerts[:TIMELINE_ROWS], key=lambda alert: alert.opened, reverse=True)
    first, last = alerts[-1].opened, briefing.history.as_of
    first = min([first, *briefing.history.starts[-24:][:1]])

    def place(day: Any) -> float:
        return round(100 * (min(day, last) - first).days / max((last - first).days, 1), 1)

    rows = [
        (
            alert,
            *(
                place(day or alert.resolved or last)
                for day in (alert.opened, alert.breached, alert.resolved)
            ),
        )
        for alert in alerts
    ]
    return {"first": day_name(first), "last": day_name(last), "rows": rows}

"""The audit record: limits, results by group, alerts and what was done, for one span."""

from datetime import date
from pathlib import Path
from typing import Any

from fairwatch.domain.alert import Event, most_pressing_first
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import day_name
from fairwatch.reports.alert_lists import LISTED_ALERTS, badge
from fairwatch.reports.briefing import Briefing
from fairwatch.reports.figures import heading, limit_text
from fairwatch.reports.group_tables import group_grids, impact_grid
from fairwatch.reports.parts import Cell, Grid
from fairwatch.reports.rendering import Pages


def write_record(briefing: Briefing, span: slice) -> Path:
    first, last = _days(briefing, span)
    pages = Pages(briefing.workspace, briefing.history.as_of, briefing.figures)
    name = f"records/{first}-to-{last}-as-of-{briefing.history.as_of}.html"
    return pages.write(name, "record.html", record_page(briefing, span))


def record_page(briefing: Briefing, span: slice) -> dict[str, Any]:
    workspace = briefing.workspace
    if not briefing.history.starts[span]:
        return {"span": ""}
    first, last = _days(briefing, span)
    limits = [
        [
            heading(METRICS[own.metric]),
            limit_text(METRICS[own.metric], own),
            ", ".join(workspace.models_under(own)),
            ", ".join(workspace.attributes_under(own)) or "everyone",
        ]
        for own in workspace.config.limits
    ]
    alerts = [
        alert
        for alert in most_pressing_first(briefing.alerts)
        if min(alert.first, alert.opened) <= last and (alert.resolved or date.max) >= first
    ]
    rows = [
        [
            Cell(
                alert.headline,
                f"{alert.id}, about {day_name(alert.first)} to {day_name(alert.last)}",
                href=alert.page,
            ),
            badge(alert).text,
            " ".join(map(event_text, briefing.events.get(alert.id, ()))),
        ]
        for alert in alerts[:LISTED_ALERTS]
    ]
    more = "`fairwatch export events` has the rest." * (len(alerts) > LISTED_ALERTS)
    versions = ", ".join(f"{own.name} v{own.version}" for own in briefing.versions)
    return {
        "span": f"{day_name(first)} to {day_name(last)}",
        "facts": [
            ("Owner", workspace.config.about.owner),
            ("Purpose", workspace.config.about.purpose),
            (
                "Registrations",
                briefing.figures.people(briefing.history.people(span=span)[0]).capitalize(),
            ),
            ("Configuration digest", workspace.digest),
            ("Input digest", briefing.input_digest),
            ("Model versions", versions),
        ],
        "limits": Grid(
            "Limits in force today", ["Metric", "Limit", "Models", "Groups"], limits, prose=True
        ),
        "results": {
            model: [
                *group_grids(briefing, model, span),
                *(
                    impact_grid(briefing, model, attribute, span)
                    for attribute in workspace.attributes
                ),
            ]
            for model in briefing.main_models
        },
        "alerts": Grid(
            "Alerts in the span", ["Alert", "State", "What happened"], rows, more, prose=True
        ),
    }


def event_text(event: Event) -> str:
    what = {"watch": "opened as a watch", "breach": "reached breach"}.get(event.event, event.event)
    until = f" until {day_name(event.until)}" if event.until else ""
    by = f" by {event.actor}" if event.actor else ""
    note = f" “{event.note}”" if event.actor and event.note else f" {event.note}".rstrip()
    return f"{day_name(event.day)}: {what}{until}{by}.{note}"


def _days(briefing: Briefing, span: slice) -> tuple[date, date]:
    history = briefing.history
    return history.starts[span][0], min(history.ends[span][-1], history.as_of)
